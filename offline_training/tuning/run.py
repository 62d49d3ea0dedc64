"""A tuning run: fit each condition, keep what is better on held-back frames, export, and report."""

import contextlib
import dataclasses
import json
import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from offline_training.engine.export import export_model
from offline_training.networks.tuned_curves import TunedCurves, Tuning
from offline_training.tuning import evolution, gradients, simulated
from offline_training.tuning.decision import Decision, decide
from offline_training.tuning.examples import Example, Examples, Split, by_condition, split
from offline_training.tuning.start import Start
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.evaluation.advice import advise
from weather_i2i_ros.evaluation.label_check import check_labels
from weather_i2i_ros.evaluation.measures.detection import ranked_classes
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import evaluate
from weather_i2i_ros.inference.model import DEFAULT_MODEL, Credit
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.perception.boxes import PERSON
from weather_i2i_ros.perception.class_map import ClassMap
from weather_i2i_ros.perception.differentiable import NoGradientError, load_differentiable
from weather_i2i_ros.perception.labelled import load_labelled
from weather_i2i_ros.perception.labels import Labels
from weather_i2i_ros.perception.load import Detector, Source, describe, load_detector, names_function
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import Recording, evenly
from weather_i2i_ros.reporting.page import write_report

logger = logging.getLogger(__name__)

MODEL = "model"
TRIAL_FRAMES = 12  # Those on which the detector must give a labelled class, before any time is spent.
SIMULATED = "the weather is simulated; judge the model on a labelled drive in real weather"

Fit = Callable[[Start, str, Sequence[Example], float], Tuning]


def tune(
    recording: Recording, options: Options, run: Path, minutes: float, command: str | None = None
) -> dict[str, Any]:
    """Writes `run/model` and the report beside it, and returns the report. `minutes` is for the fitting alone."""
    detector, labels, class_map = options.detector, options.labels, options.classes()
    if detector is None:
        raise TrainingError("tune needs a detector")
    start, packaged, name = Start(), Translator(backend="cpu"), recording.path.resolve().name
    with tempfile.TemporaryDirectory() as scratch, staged(run, merge=True) as draft:
        parts: Split | None = None
        if labels is None:
            labeller = load_detector(detector, None, class_map)
            parts = simulated.simulate(
                recording, lambda frame: packaged.run(frame).amount == 0, labeller, Path(scratch)
            )
            recording, labels = ImageFiles(Path(scratch, simulated.FRAMES)), Path(scratch, simulated.LABELS)
        stamps, is_simulated = recording.listing(), parts is not None
        detect, boxes = load_labelled(detector, labels, recording, class_map)
        parts = parts or split({key: stamp for key, stamp in stamps.items() if key in boxes}, "labelled frames")
        examples = Examples(recording, boxes, start.generator, start.card.shape)
        to_fit, main_class = examples.in_memory(parts.to_fit), options.judged_main_class(boxes.classes)
        if not (is_simulated or options.no_check):
            check_labels(recording, parts.to_fit, boxes, detect, main_class)
        classes = _classes(to_fit, detect, main_class)
        method, fit = _fitter(detector, detect, boxes, class_map, classes)

        groups, tunings, decisions = by_condition(to_fit, is_simulated), {}, dict[str, Decision]()
        for condition, group in groups.items():
            logger.info("tuning %s by %s on %d frames", condition, method, len(group))
            tuning = fit(start, condition, group, 60 * minutes * len(group) / sum(map(len, groups.values())))
            decisions[condition] = decide(start, condition, tuning, examples.read(parts.held_back), detect, classes)
            if decisions[condition].kept:
                tunings[condition] = tuning
        _write_model(start, tunings, name, Path(describe(detector)).name, draft / MODEL)

        translator, held_back = Translator(draft / MODEL, backend="cpu"), set(parts.held_back)
        checked = dataclasses.replace(options, labels=labels, no_check=True)
        report = evaluate(recording, translator, checked, only=held_back, packaged=packaged, command=command)
        if is_simulated:
            report["cannot_judge"].append(SIMULATED)
            report["advice"] = advise(report)
        report["tuning"] = {
            "method": method,
            "simulated_from": name if is_simulated else None,
            "frames": len(to_fit),
            "conditions": {condition: dataclasses.asdict(decision) for condition, decision in decisions.items()},
        }
        write_report(report, draft)
    return report


def require_own_run(run: Path) -> None:
    """Only an earlier tuning's model and report are ever replaced."""
    taken = [path.name for path in (run / MODEL, run / "report.html", run / "report.json") if path.exists()]
    with contextlib.suppress(OSError, ValueError, TypeError):
        if not taken or "tuning" in json.loads((run / "report.json").read_bytes()):
            return
    raise TrainingError(f"{run} holds a {taken[0]} that tune did not write; choose another folder")


def _classes(examples: Sequence[Example], detector: Detector, main_class: str | None) -> list[str]:
    """The labelled classes that the detector gives. The main one is first, as in `evaluate`."""
    counts: Counter[str] = Counter()
    for example in examples:
        counts.update({name: int((~boxes.crowd).sum()) for name, boxes in example.boxes.items()})
    labelled, given = [name for name, count in counts.most_common() if count], set[str]()
    if not labelled:
        raise TrainingError("no object is labelled in the frames to tune on")
    for example in evenly([example for example in examples if example.boxes], TRIAL_FRAMES):
        given |= detector(example.rgb).keys()
    if not given & set(labelled):
        wanted, gives = (", ".join(names[:8]) or "nothing" for names in (labelled, sorted(given)))
        raise TrainingError(f"the detector gives none of the labelled classes ({wanted}); it gave {gives}")
    if main_class and main_class not in given & set(labelled):
        raise TrainingError(f"the main class, {main_class}, is not both labelled and detected in the frames to tune on")
    known = [name for name in ranked_classes(counts, main_class) if name in given or name == PERSON]
    return sorted(known, key=lambda name: name not in given)


def _fitter(
    source: Source, detector: Detector, labels: Labels, class_map: ClassMap, classes: list[str]
) -> tuple[str, Fit]:
    if isinstance(source, str) and not names_function(source):
        try:
            return "gradients", partial(
                gradients.fit, load_differentiable(source, labels.categories, class_map), classes
            )
        except NoGradientError as error:
            logger.warning("%s; it is called as a function instead", error)
    return "CMA-ES", partial(evolution.fit, detector, classes)


def _write_model(start: Start, tunings: dict[str, Tuning], recording: str, detector: str, folder: Path) -> None:
    if not tunings:
        shutil.copytree(DEFAULT_MODEL, folder, copy_function=shutil.copyfile)
        return
    card = dataclasses.replace(
        start.card,
        name="tuned",
        description=f"The packaged model, with {' and '.join(tunings)} tuned to {detector} on {recording}.",
        training_data=[*start.card.training_data, Credit(recording, "given to tune", "not stated")],
        scores={},
    )
    export_model(TunedCurves(start.generator, tunings), card, folder)
