"""A bag, a video, a folder or an image written again, sunny."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from weather_i2i_ros.conditions.monitor import Monitor
from weather_i2i_ros.conditions.unsharpen import sharpens
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.processing.bag import rewrite_bag
from weather_i2i_ros.processing.bag_plan import BagOptions
from weather_i2i_ros.processing.conditions import CameraMonitors
from weather_i2i_ros.processing.media import rewrite
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings import paths
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.outputs import check_bag_output, check_media_output
from weather_i2i_ros.recordings.recording import Recording, Skipped, StampedFrame
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, SUNNY_INFO, SUNNY_STATUS
from weather_i2i_ros.settings import require


@dataclass(frozen=True)
class TranslateOptions:
    model: str = ""
    strength: float = 1.0
    backend: str = "auto"
    style: int = 0
    sequence: bool = False
    cameras: tuple[str, ...] = ()
    """A bag's image topics. With none, all its cameras."""
    bit_depth: int = 0
    """Of 16-bit samples. With 0, it is estimated."""
    overwrite: bool = False
    scene_mask: str = ""
    storage: str = ""
    replace: bool = False
    groups: tuple[tuple[str, ...], ...] = ()
    output_namespaces: tuple[tuple[str, str], ...] = ()
    """These and the rest are pairs of an image topic and its value."""
    camera_models: tuple[tuple[str, str], ...] = ()
    camera_strengths: tuple[tuple[str, float], ...] = ()
    camera_masks: tuple[tuple[str, str], ...] = ()

    def translator(self, recording: Recording | None = None) -> Translator:
        # Stills come in many sizes, and an engine for each would take longer than it saves.
        backend = "cpu" if self.backend == "auto" and isinstance(recording, ImageFiles) else self.backend
        mask = self.scene_mask or None
        return Translator(self.model, strength=self.strength, backend=backend, style=self.style, mask=mask)

    def camera_translators(self, usual: Translator) -> dict[str, Translator]:
        """For the cameras with settings of their own. Each model is loaded once, so that a group can share it."""
        models, strengths, masks = dict(self.camera_models), dict(self.camera_strengths), dict(self.camera_masks)
        loaded = {_folder(self.model): usual}
        for model in models.values():
            if _folder(model) not in loaded:
                loaded[_folder(model)] = dataclasses.replace(self, model=model, style=0).translator()
        return {
            topic: loaded[_folder(models.get(topic, self.model))].for_camera(
                strength=strengths.get(topic), mask=masks.get(topic)
            )
            for topic in models | strengths | masks
        }

    def files(self) -> Iterator[Path]:
        """Those that the result depends on, beside the recording and `model`."""
        names = self.scene_mask, *(name for _, name in self.camera_models + self.camera_masks)
        return (Path(name).expanduser() for name in names if name)


def _folder(model: str) -> Path | None:
    return Path(model).expanduser().resolve() if model else None


def translate_recording(source: Path, out: Path, options: TranslateOptions) -> tuple[int, Skipped]:
    """Returns the number of frames written, and those skipped."""
    if paths.is_bag(source):
        check_bag_output(source, out, options.overwrite, options.storage)
        usual = options.translator()
        for_bag = BagOptions(
            options.cameras,
            options.bit_depth,
            options.storage,
            options.replace,
            dict(options.output_namespaces),
            options.groups,
            {topic: Setup(translator) for topic, translator in options.camera_translators(usual).items()},
        )
        return rewrite_bag(source, out, Setup(usual), (SUNNY_IMAGE, SUNNY_INFO, SUNNY_STATUS), for_bag)
    for_cameras = options.camera_models or options.camera_strengths or options.camera_masks or options.groups
    require(
        not (for_cameras or options.storage or options.output_namespaces),
        f"{source} is not a bag, so it has no storage to choose and no topics to name",
    )
    recording = paths.open_media(source, options.sequence, options.bit_depth)
    check_media_output(recording, out, options.overwrite)
    translator = options.translator(recording)
    monitor, stills = Monitor().masked(translator.mask), isinstance(recording, ImageFiles) and not options.sequence
    drive = translator.stream(), CameraMonitors(monitor)

    def translated(stamped: StampedFrame) -> Frame:
        stream, monitors = (translator.stream(), CameraMonitors(monitor)) if stills else drive
        result = stream.process(stamped.frame, stamped.stamp)
        if result.frame is not stamped.frame and sharpens(translator):
            monitors.read(None, stamped)
            monitors.spare_soiling(None, stamped, translator, result)
        return result.frame

    return rewrite(recording, out, translated, side_by_side=stills), recording.skipped
