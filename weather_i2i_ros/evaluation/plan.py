"""Which frames are judged, which measures the inputs allow, and why the others are left out."""

from collections.abc import Collection, Iterator
from pathlib import Path

import cv2
import numpy as np

from weather_i2i_ros.evaluation.label_check import check_labels
from weather_i2i_ros.evaluation.measures import dense
from weather_i2i_ros.evaluation.measures.detection import Detection
from weather_i2i_ros.evaluation.measures.objects import Agreement, Objects
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.pair_folder import TestSplit
from weather_i2i_ros.evaluation.reference import Reference, is_aligned
from weather_i2i_ros.evaluation.sample import CEILING, Sample
from weather_i2i_ros.evaluation.task import Measure
from weather_i2i_ros.occlusions.ramp import NEEDS_STAMPS, Ramp
from weather_i2i_ros.perception import load
from weather_i2i_ros.perception.boxes import MOVERS, TRAFFIC_LIGHT, ByClass
from weather_i2i_ros.perception.labelled import load_labelled
from weather_i2i_ros.perception.labels import Labels
from weather_i2i_ros.recordings.cameras import topic_of
from weather_i2i_ros.recordings.recording import Recording, evenly, reopened
from weather_i2i_ros.recordings.route import Route
from weather_i2i_ros.recordings.sidecars import SidecarFiles
from weather_i2i_ros.settings import require
from weather_i2i_ros.threads import WORKERS


def _detector_and_labels(recording: Recording, options: Options) -> tuple[load.LoadedDetector | None, Labels | None]:
    threads = max(1, cv2.getNumThreads() // WORKERS)  # Frames side by side use the cores better than one frame does.
    if options.detector is None:
        return None, None
    if options.labels is None:
        return load.load_detector(options.detector, None, options.classes(), threads), None
    return load_labelled(options.detector, options.labels, recording, options.classes(), threads)


def _ramp(text: str, route: Route) -> Ramp:
    stamps = [stamp for stamp in route.stamps.values() if stamp is not None]
    require(bool(stamps), NEEDS_STAMPS)
    return Ramp.parse([text], stamps[0])


class Plan:
    def __init__(
        self,
        recording: Recording,
        options: Options,
        spool: Path,
        bit_depth: int = 0,
        only: Collection[str] | None = None,
        split: TestSplit | None = None,
    ) -> None:
        reference = options.reference or split
        require(bool(reference or not options.ceiling), "--ceiling needs --reference")
        require(bool(options.detector or not options.labels), "--labels needs a detector")
        require(bool(options.segmenter or not options.masks), "--masks needs --segmenter")
        require(bool(options.depth_model or not options.depths), "--depths needs --depth-model")
        require(bool(reference or not options.diversity), "--diversity needs --reference, the target domain")
        require(
            bool(options.diversity or not (options.baseline or options.params)),
            "--baseline and --params need --diversity",
        )
        self.options, self.route = options, Route(recording, with_places=bool(options.reference))
        names = list(self.route.stamps)
        self.ramp = _ramp(options.ramp, self.route) if options.ramp else None
        self.topics = list(dict.fromkeys(filter(None, (topic_of(recording, name) for name in names))))
        self.detector, self.labels = _detector_and_labels(recording, options)
        self.main_class = options.judged_main_class(self.labels.classes if self.labels else None)
        self._masks, self._depths = (SidecarFiles(p, names) if p else None for p in (options.masks, options.depths))
        if truths := [truth for truth in (self.labels, self._masks, self._depths) if truth]:
            names = [name for name in names if any(name in truth for truth in truths)]
        self.judged = evenly([name for name in names if only is None or name in only], options.max_frames)
        self.raw_detections: dict[str, ByClass] = {}
        """Those that are known already, by frame."""
        if self.labels and self.detector and not options.no_check:
            self.raw_detections = check_labels(recording, self.judged, self.labels, self.detector, self.main_class)

        paths = {"reference": reference, "ceiling": options.ceiling}
        drives = {
            role: Reference(self.route, self.judged, path, options, spool / role, bit_depth)
            for role, path in paths.items()
            if path
        }
        self.reference, self.ceiling = drives.get("reference"), drives.get("ceiling")
        self.left_out = {
            f"{role} frames": f"they do not show the same places: {drive.objection}"
            for role, drive in drives.items()
            if drive.objection
        }
        self.aligned = bool(self.reference and self.reference.matched) and (options.aligned or self._looks_aligned())
        self._segmenter = load.load_segmenter(options.segmenter) if options.segmenter else None
        self._depth_model = load.load_depth_model(options.depth_model) if options.depth_model else None

    def _looks_aligned(self) -> bool:
        assert self.reference
        frames = reopened(self.route.recording).frames(evenly(list(self.reference.matched), 24))
        pairs = ((stamped.frame.to_rgb(), self.reference.frame_for(stamped.name)) for stamped in frames)
        votes = [is_aligned(rgb, sunny.rgb) for rgb, sunny in pairs if sunny]
        return bool(votes) and bool(np.mean(votes) >= 0.75)

    def truth(self, sample: Sample) -> ByClass | None:
        """Given boxes, else the detector's own on an aligned reference frame."""
        if self.labels:
            return self.labels.boxes(sample.name, sample.raw.shape) if sample.name in self.labels else None
        if self.aligned and self.detector and sample.reference and sample.reference.rgb.shape == sample.raw.shape:
            found = sample.result(self.detector, sample.reference.rgb)
            return {name: boxes.above(self.options.threshold) for name, boxes in found.items()}
        return None

    def traffic_lights(self, sample: Sample) -> ByClass | None:
        if self.labels and TRAFFIC_LIGHT in self.labels.classes:
            return self.truth(sample)
        return sample.result(self.detector, sample.raw) if self.detector else None

    @property
    def classes(self) -> list[str]:
        """Those that have labels, given or model-labelled."""
        if self.labels:
            return self.labels.classes
        usual = filter(None, [*map(self.options.classes(), (*MOVERS, TRAFFIC_LIGHT)), self.main_class])
        return list(dict.fromkeys(usual)) if self.aligned else []

    def objects(self) -> Objects | None:
        if self.detector is None:
            return None
        truth = self.truth if self.classes else None
        return Objects(self.detector, truth, self.classes, self.options.threshold, self.main_class)

    def downstream(self) -> list[Measure]:
        """Fresh measures of the user's own models."""
        return list(self._downstream())

    def _downstream(self) -> Iterator[Measure]:
        options, matched = self.options, bool(self.reference and self.reference.matched)
        if self.detector is None:
            self.left_out["detection, objects lost and invented"] = "there is no detector"
        elif self.labels or self.aligned:
            labelled_by = "from the given labels" if self.labels else "model-labelled on the reference frames"
            yield Detection(self.detector, self.truth, self.classes, labelled_by, options.threshold, self.main_class)
        else:
            self.left_out["detection"] = "there are no --labels, so only agreement with the raw frames is given"
            yield Agreement(self.detector, options.threshold)

        if self._segmenter and (self._masks or matched):
            yield dense.segmentation(self._segmenter, self._masks, options.void, self.detector)
        else:
            self.left_out["segmentation"] = "it needs --segmenter, and --masks or frames matched in --reference"
        if self._depth_model and (self._depths or matched):
            yield dense.depth(self._depth_model, self._depths, self.detector)
        else:
            self.left_out["depth"] = "it needs --depth-model, and --depths or frames matched in --reference"

    def against_reference(self) -> Iterator[Measure]:
        if self.reference is None:
            self.left_out["KID, FID, localisation, LPIPS, PSNR, SSIM"] = "there is no --reference drive"
            return
        from weather_i2i_ros.evaluation.measures.localisation import Localisation
        from weather_i2i_ros.evaluation.measures.realism import Realism

        yield Realism(rgb for _, rgb in self.reference.frames())
        if not self.reference.matched:
            self.left_out["localisation, LPIPS, PSNR, SSIM"] = (
                "no frame has a reference frame: that needs pictures of the same places, and positions within 3 m "
                "and the same way, the same names, or as many frames"
            )
            return
        by_position = self.reference.matched_by == "position"
        yield Localisation(self.reference.frames(), self._distance, "m" if by_position else "frames")
        if self.aligned:
            from weather_i2i_ros.evaluation.measures.fidelity import Fidelity

            yield Fidelity()
        else:
            self.left_out["LPIPS, PSNR, SSIM"] = "the reference is not aligned to a pixel; --aligned overrides this"

    def _distance(self, sample: Sample, method: str, found: str) -> float:
        """From where a frame was taken to the sunny frame that was retrieved for it."""
        assert self.reference and sample.reference
        sunny = self.reference.route
        if self.reference.matched_by != "position":
            return abs(sunny.number[found] - sunny.number[sample.reference.name])
        assert self.reference.points is not None and sunny.places
        number, ceiling = self.route.number[sample.name], self.ceiling
        point = self.reference.points[number]
        if method == CEILING and sample.ceiling and ceiling and ceiling.points is not None and ceiling.route.places:
            # Each sunny drive has its own receiver's error, so only the step from the judged frame carries over.
            point = (
                point + ceiling.route.places.points[ceiling.route.number[sample.ceiling.name]] - ceiling.points[number]
            )
        return float(np.linalg.norm(point - sunny.places.points[sunny.number[found]]))
