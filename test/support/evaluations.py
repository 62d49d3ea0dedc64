"""Evaluations of toy detectors, with a fault planted in the model."""

from weather_i2i_ros import Translator
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import evaluate
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.backend import Result
from weather_i2i_ros.recordings.cameras import open_cameras

from support import toy_models
from support.toy_models import find_blocks

TOY_DETECTOR = f"{toy_models.__file__}:find_blocks"


def planted(fault):
    translator = Translator(backend="cpu")
    translator.run = lambda frame, state=None, *_, **__: Result(Frame(fault(frame.to_rgb()), bgr=False), state, 1.0)
    return translator


def run(source, translator, sequence=False, **options):
    return evaluate(open_cameras(source, sequence), translator, Options(**{"detector": find_blocks} | options))


def hurt(report):
    return {task for task, verdicts in report["verdicts"].items() if verdicts["model"] == "hurts"}


def scores(report, task):
    return {method: result["score"] for method, result in report["tasks"][task]["methods"].items()}
