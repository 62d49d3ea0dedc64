"""A model's name into a function of an RGB frame, with its results in one form for each job."""

import importlib
import runpy
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.errors import ModelError, WeatherError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import Boxes, ByClass, class_of

DEFAULT_DETECTOR = "facebook/detr-resnet-50"

Source = str | Callable[[Array], Any]
Detector = Callable[[Array], ByClass]
Mapper = Callable[[Array], Array]


def describe(source: Source) -> str:
    return source if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)


def load_detector(source: Source, categories: Mapping[str, str] | None = None) -> Detector:
    """`categories` names the classes of a detector that gives only numbers."""

    def convert(result: Any) -> ByClass:
        if isinstance(result, Mapping):
            result = result["boxes"], result["scores"], result["labels"]
        corners, scores = _array(result[0]).reshape(-1, 4), _array(result[1]).ravel()
        labels = [f"{x:.0f}" if isinstance(x, float) else str(x) for x in _array(result[2]).ravel().tolist()]
        if not len(corners) == len(scores) == len(labels) or not np.isfinite([*corners.T, scores]).all():
            raise ValueError("boxes, scores and labels must be finite and of one length")
        members = defaultdict(list)
        for index, label in enumerate(labels):
            members[class_of((categories or {}).get(label, label))].append(index)
        return {name: Boxes.of(corners[indices], scores[indices]) for name, indices in members.items()}

    return _load(source, "detector", convert)


def load_segmenter(source: Source) -> Mapper:
    def convert(result: Any) -> Array:
        classes = _without_batch(_array(result))
        return _plane(classes.argmax(0) if classes.ndim == 3 else classes).astype(np.int32)

    return _load(source, "segmenter", convert)


def load_depth_model(source: Source) -> Mapper:
    return _load(source, "depth model", lambda result: _plane(_without_batch(_array(result))).astype(np.float32))


def _array(values: Any) -> Array:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def _without_batch(values: Array) -> Array:
    while values.ndim > 2 and len(values) == 1:
        values = values[0]
    return values


def _plane(values: Array) -> Array:
    if values.ndim != 2:
        raise ValueError(f"expected an H×W result, got the shape {values.shape}")
    return values


def _load(source: Source, job: str, convert: Callable[[Any], Any]) -> Callable[[Array], Any]:
    # The user's code and other libraries may raise anything; the message says whose it was.
    try:
        function = source if callable(source) else _open(source, job)
    except WeatherError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in ("torch", "transformers"):
            raise
        raise ModelError(f"cannot load the {job} {describe(source)}: {type(error).__name__}: {error}") from error

    def run(rgb: Array) -> Any:
        try:
            return convert(function(rgb.copy()))
        except Exception as error:
            raise ModelError(f"the {job} {describe(source)} failed: {type(error).__name__}: {error}") from error

    return run


def names_function(source: str) -> bool:
    """Whether it has the form FILE.py:FUNCTION or MODULE:FUNCTION."""
    _, colon, name = source.rpartition(":")
    return bool(colon) and name.isidentifier()


def named_function(source: str) -> Callable[..., Any] | None:
    """What FILE.py:FUNCTION or MODULE:FUNCTION names; None for a text of another form."""
    if not names_function(source):
        return None
    module, _, name = source.rpartition(":")
    is_file = module.endswith(".py")
    sys.path.append(str(Path(module).resolve().parent if is_file else Path.cwd()))
    members = runpy.run_path(module) if is_file else vars(importlib.import_module(module))
    if not callable(function := members.get(name)):
        raise ModelError(f"{module} has no function {name!r}")
    return function


def _open(source: str, job: str) -> Callable[[Array], Any]:
    if source.lower().endswith(".onnx"):
        from weather_i2i_ros.perception.onnx_detector import OnnxDetector
        from weather_i2i_ros.perception.onnx_file import OnnxModel

        return OnnxDetector(Path(source)) if job == "detector" else OnnxModel(Path(source)).first_output
    if function := named_function(source):
        return function
    from weather_i2i_ros.perception.hugging_face import LOADERS

    return LOADERS[job](source)
