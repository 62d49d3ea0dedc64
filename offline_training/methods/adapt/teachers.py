"""A frozen downstream model as a loss on translated frames."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import batched_nms

from offline_training.methods.detection import DOUBTFUL, as_rows, detection_loss
from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.perception.boxes import MIN_IOU, MOVERS, SURE, TRAFFIC_LIGHT, ByClass
from weather_i2i_ros.perception.differentiable import DifferentiableDetector, load_differentiable
from weather_i2i_ros.perception.load import named_function

Teacher = Callable[[Tensor, Tensor, ByClass | None], Tensor]
"""Takes a translated frame and its raw one, each (1, 3, H, W) from 0 to 1, and its boxes if it has labels."""

ROAD_CLASSES = *MOVERS, TRAFFIC_LIGHT


def load_teacher(name: str, task: str) -> Teacher:
    """The user's function, a detector or a segmenter. Without labels, it is held to what it saw in the raw frame."""
    if function := named_function(name):
        return function
    return _detection(load_differentiable(name)) if task == "detection" else _segmentation(name)


def _detection(detector: DifferentiableDetector) -> Teacher:
    @torch.no_grad()
    def own_labels(raw: Tensor) -> Tensor:
        corners, by_class = detector(raw, ROAD_CLASSES)
        scores, classes = by_class.max(1)
        kept = batched_nms(corners, scores, classes, MIN_IOU)
        rows = torch.column_stack([corners, torch.where(scores > SURE, 1, DOUBTFUL), classes])
        return rows[kept[scores[kept] > DOUBTFUL]]

    def loss(translated: Tensor, raw: Tensor, boxes: ByClass | None) -> Tensor:
        classes = list(dict.fromkeys([*ROAD_CLASSES, *(boxes or ())]))
        labels = own_labels(raw) if boxes is None else raw.new_tensor(as_rows(boxes, classes))
        return detection_loss(*detector(translated, classes), labels)

    return loss


def _segmentation(name: str) -> Teacher:
    import transformers

    from weather_i2i_ros.perception.hugging_face import forward_with_gradient, load_pretrained

    try:
        model, processor = load_pretrained(transformers.AutoModelForSemanticSegmentation, name)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot load the teacher {name}: {error}") from error

    def loss(translated: Tensor, raw: Tensor, _: ByClass | None) -> Tensor:
        with torch.no_grad():
            confidence, classes = forward_with_gradient(model, processor, raw).logits.float().softmax(1).max(1)
        logits = forward_with_gradient(model, processor, translated).logits.float()
        return (functional.cross_entropy(logits, classes, reduction="none") * (confidence > SURE)).mean()

    return loss
