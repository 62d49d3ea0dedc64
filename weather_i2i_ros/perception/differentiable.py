"""Other people's detectors in PyTorch, frozen, so that a loss on their boxes has a gradient in the frame."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception import onnx_layouts
from weather_i2i_ros.perception.class_map import USUAL_CLASSES, ClassMap
from weather_i2i_ros.perception.onnx_detector import PADDING, SIZE_STEP, OnnxDetector, Placement
from weather_i2i_ros.perception.pretrained import best_device

Shape = tuple[int, int]

CONVERTIBLE_OPSET = 17  # The newest whose operators onnx2torch knows.
SAME_SCORE = 0.02  # How closely a converted network must give ONNX Runtime's scores.


class NoGradientError(ModelError):
    """The detector runs, but PyTorch cannot follow it."""


class DifferentiableDetector(Protocol):
    def view_shape(self, frame_shape: tuple[int, ...]) -> Shape:
        """The size at which it looks at a frame when it is deployed."""

    def __call__(self, images: Tensor, classes: Sequence[str]) -> tuple[Tensor, Tensor]:
        """For (1, 3, H, W) RGB from 0 to 1: every candidate's (N, 4) corners, and its score for each of `classes`."""


def load_differentiable(
    name: str, categories: Mapping[str, str] | None = None, class_map: ClassMap = USUAL_CLASSES
) -> DifferentiableDetector:
    """An ONNX file, or a Hugging Face name or folder. `categories` names classes that a detector gives as numbers."""
    try:
        if name.lower().endswith(".onnx"):
            return _Onnx(Path(name), categories or {}, class_map)
        return _HuggingFace(name, class_map)
    except ModelError:
        raise
    except Exception as error:  # Other libraries' errors share no base class.
        raise ModelError(f"cannot load the detector {name}: {type(error).__name__}: {error}") from error


def _summed(scores: Tensor, members: Sequence[str], classes: Sequence[str]) -> Tensor:
    return scores @ scores.new_tensor([[member == name for name in classes] for member in members])


class _HuggingFace:
    def __init__(self, name: str, class_map: ClassMap) -> None:
        import transformers

        from weather_i2i_ros.perception.hugging_face import DETR_WIDTH, load_pretrained

        self._model, self._processor = load_pretrained(transformers.AutoModelForObjectDetection, name)
        config = self._model.config
        self._members = [class_map(config.id2label.get(index, "")) for index in range(config.num_labels)]
        self._width = DETR_WIDTH if config.model_type == "detr" else None

    def view_shape(self, frame_shape: tuple[int, ...]) -> Shape:
        if self._width:
            return max(1, round(frame_shape[0] * self._width / frame_shape[1])), self._width
        blank = np.zeros((*frame_shape[:2], 3), np.uint8)
        height, width = self._processor(
            blank, return_tensors="pt", input_data_format="channels_last"
        ).pixel_values.shape[2:]
        return height, width

    def __call__(self, images: Tensor, classes: Sequence[str]) -> tuple[Tensor, Tensor]:
        from weather_i2i_ros.perception.hugging_face import forward_with_gradient

        outputs = forward_with_gradient(self._model, self._processor, images)
        with torch.autocast(images.device.type, enabled=False):
            logits, (centres, sizes) = outputs.logits[0].float(), outputs.pred_boxes[0].float().chunk(2, 1)
            # DETR's classes compete, with one more for no object. In its successors each stands alone.
            scores = logits.softmax(1)[:, :-1] if logits.shape[1] > len(self._members) else logits.sigmoid()
            corners = torch.cat([centres - sizes / 2, centres + sizes / 2], 1) * images.new_tensor(
                images.shape[:1:-1] * 2
            )
            return corners, _summed(scores, self._members, classes).clamp(max=1)


class _Onnx:
    def __init__(self, path: Path, categories: Mapping[str, str], class_map: ClassMap) -> None:
        self._detector, self._categories = OnnxDetector(path, categories, class_map), categories
        self._class_map = class_map
        try:
            self._network = _converted(path)
            self._tight = self._detector.layout == "yolox" and self._follows(tight=True)  # Its graph holds no grid.
            if not self._follows(tight=False):
                raise ValueError("its scores differ from ONNX Runtime's, or have no gradient")
        except Exception as error:
            raise NoGradientError(f"PyTorch cannot follow {path}: {type(error).__name__}: {error}") from error

    def _follows(self, tight: bool) -> bool:
        """Whether it gives a test picture the scores that ONNX Runtime does; or, if `tight`, runs at a smaller size."""
        detector = self._detector
        shape = detector.placement((1, 2), tight=tight).input_shape
        noise: Array = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
        image = torch.tensor(noise, device=best_device()).permute(2, 0, 1)[None].div(255).requires_grad_()
        try:
            ours = self._candidates(image).scores
        except RuntimeError:
            if tight:
                return False
            raise
        if tight:
            return True
        outputs = detector.model.run(noise[..., ::-1] if detector.bgr else noise, detector.white)
        theirs = onnx_layouts.decode(detector.layout, outputs, shape).scores
        best = ours.max().item() if ours.numel() else 0
        return bool(ours.requires_grad and abs(best - theirs.max(initial=0)) < SAME_SCORE)

    def _candidates(self, images: Tensor) -> onnx_layouts.Candidates:
        detector = self._detector
        image = (images.flip(1) if detector.bgr else images)[0].permute(1, 2, 0)
        white = 255 if "uint8" in detector.model.input.type else detector.white
        with torch.autocast(images.device.type, enabled=False):  # Corners need more than bfloat16's eight bits.
            results = self._network(detector.model.arranged(white * image.float().contiguous()))
        results = [results] if isinstance(results, Tensor) else results
        outputs = dict(zip(detector.model.output_names, results, strict=True))
        return onnx_layouts.decode(detector.layout, outputs, (len(image), image.shape[1]), results[0].new_tensor)

    def view_shape(self, frame_shape: tuple[int, ...]) -> Shape:
        return self._detector.placement(frame_shape).shape

    def __call__(self, images: Tensor, classes: Sequence[str]) -> tuple[Tensor, Tensor]:
        shape = images.shape[2], images.shape[3]
        if self._tight:
            at = Placement(shape, (0, 0), (-shape[0] % SIZE_STEP, -shape[1] % SIZE_STEP))
        else:
            at = self._detector.placement(shape, long_side=max(shape))
        (top, left), (bottom, right) = at.before, at.after
        scaled = (
            images if at.shape == shape else functional.interpolate(images, at.shape, mode="bilinear", antialias=True)
        )
        found = self._candidates(functional.pad(scaled, (left, right, top, bottom), value=PADDING / 255))
        corners = torch.cat([found.top_left, found.bottom_right], 1).float() - images.new_tensor((left, top) * 2)
        corners = corners * images.new_tensor((shape[1] / at.shape[1], shape[0] / at.shape[0]) * 2)
        if found.labels is None:
            by_class = [found.scores[:, self._detector.columns(name)] for name in classes]
            return corners, torch.stack([own.amax(1) if own.shape[1] else own.sum(1) for own in by_class], 1)
        members = [self._class_map(self._name(label)) for label in found.labels.long().tolist()]
        chosen = corners.new_tensor([[member == name for name in classes] for member in members])
        return corners, found.scores[:, None] * chosen.reshape(-1, len(classes))

    def _name(self, label: int) -> str:
        return self._detector.names.get(label) or self._categories.get(str(label), str(label))


def _converted(path: Path) -> Any:
    import onnx
    import onnx2torch

    warnings.filterwarnings("ignore", category=UserWarning, module="onnx2torch")
    model = onnx.load(path)
    if any(entry.domain in ("", "ai.onnx") and entry.version > CONVERTIBLE_OPSET for entry in model.opset_import):
        model = onnx.version_converter.convert_version(model, CONVERTIBLE_OPSET)
    network = onnx2torch.convert(model).float().eval().requires_grad_(False)
    return network.to(best_device(), memory_format=torch.channels_last)
