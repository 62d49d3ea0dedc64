"""A model's name into a function of an RGB frame, with its results in one form for each job."""

import importlib
import runpy
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import Boxes, ByClass
from weather_i2i_ros.perception.class_map import IGNORE, USUAL_CLASSES, ClassMap

DEFAULT_DETECTOR = "facebook/detr-resnet-50"

Source = str | Callable[[Array], Any]
Detector = Callable[[Array], ByClass]
Mapper = Callable[[Array], Array]


def describe(source: Source) -> str:
    return source if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)


class LoadedDetector:
    def __init__(self, source: Source, categories: Mapping[str, str], class_map: ClassMap, threads: int | None) -> None:
        self._source, self._categories, self._class_map = source, categories, class_map
        self.names: dict[str, str] = {}
        """Its classes by number, where its file gives them."""
        self.thread_safe = is_onnx(source)
        if not is_onnx(source):
            self._function = _opened(source, "detector", class_map)
            return
        from weather_i2i_ros.perception.onnx_detector import OnnxDetector

        with _blamed(f"cannot load the detector {source}"):
            self._function = onnx = OnnxDetector(Path(str(source)), categories, class_map, threads)
        self.names = {str(number): name for number, name in onnx.names.items()}

    def __call__(self, rgb: Array) -> ByClass:
        with _blamed(f"the detector {describe(self._source)} failed"):
            return self._by_class(self._function(rgb if self.thread_safe else rgb.copy()))

    def _by_class(self, result: Any) -> ByClass:
        if isinstance(result, Mapping):
            result = result["boxes"], result["scores"], result["labels"]
        corners, scores = _array(result[0]).reshape(-1, 4), _array(result[1]).ravel()
        labels = [f"{x:.0f}" if isinstance(x, float) else str(x) for x in _array(result[2]).ravel().tolist()]
        if not len(corners) == len(scores) == len(labels) or not np.isfinite([*corners.T, scores]).all():
            raise ValueError("boxes, scores and labels must be finite and of one length")
        members = defaultdict(list)
        for index, label in enumerate(labels):
            members[label].append(index)
        classes: dict[str, list[int]] = defaultdict(list)
        for label, indices in members.items():
            named = label if label in self._class_map else self._categories.get(label, label)
            classes[self._class_map(named)] += indices
        classes.pop(IGNORE, None)
        return {name: Boxes.of(corners[sorted(rows)], scores[sorted(rows)]) for name, rows in classes.items()}


def load_detector(
    source: Source,
    categories: Mapping[str, str] | None = None,
    class_map: ClassMap = USUAL_CLASSES,
    threads: int | None = None,
) -> LoadedDetector:
    """`categories` names the classes of a detector that gives only numbers. `threads` is for an ONNX call."""
    return LoadedDetector(source, categories or {}, class_map, threads)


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


@contextmanager
def _blamed(what: str) -> Iterator[None]:
    """The user's code and other libraries may raise anything; the message says whose it was."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in ("torch", "transformers"):
            raise
        raise ModelError(f"{what}: {type(error).__name__}: {error}") from error


def _load(source: Source, job: str, convert: Callable[[Any], Any]) -> Callable[[Array], Any]:
    function = _opened(source, job)

    def run(rgb: Array) -> Any:
        with _blamed(f"the {job} {describe(source)} failed"):
            return convert(function(rgb.copy()))

    return run


def is_onnx(source: Source) -> bool:
    return isinstance(source, str) and source.lower().endswith(".onnx")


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


def model_files(model: str) -> list[Path]:
    """Where a downstream model may be stored, found without running any of it."""
    if not names_function(model):
        beside = [Path(model).with_suffix(".yaml")] if is_onnx(model) else []
        return [*(Path(model + ending) for ending in ("", ".data", "_data")), *beside]  # Large weights; its settings.
    module = model.rpartition(":")[0]
    if module.endswith(".py"):
        return [Path(module)]
    stems = [Path(folder, *module.split(".")) for folder in (*sys.path, ".")]
    return [file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py")]


def _opened(source: Source, job: str, class_map: ClassMap = USUAL_CLASSES) -> Callable[[Array], Any]:
    if callable(source):
        return source
    if source.lower().endswith((".pt", ".pth", ".engine", ".tflite")):
        raise ModelError(f"the {job} {source} must be exported to ONNX first, as by `yolo export format=onnx`")
    with _blamed(f"cannot load the {job} {source}"):
        if is_onnx(source):
            from weather_i2i_ros.perception.onnx_file import OnnxModel

            return OnnxModel(Path(source)).first_output
        if function := named_function(source):
            return function
        from weather_i2i_ros.perception.hugging_face import LOADERS, detector

        return detector(source, class_map) if job == "detector" else LOADERS[job](source)
