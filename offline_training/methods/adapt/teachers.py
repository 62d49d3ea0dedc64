"""A frozen downstream model as a loss on translated frames."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.perception.boxes import SURE, ByClass, class_of
from weather_i2i_ros.perception.load import named_function

Teacher = Callable[[Tensor, Tensor, ByClass | None], Tensor]
"""Takes a translated frame and its raw one, each (1, 3, H, W) from 0 to 1, and its boxes if it has labels."""

BOX_WEIGHT, NO_OBJECT_WEIGHT = 5.0, 0.1  # DETR's own.
NO_OBJECT = -1  # The last class.
USUAL_OBJECTS = 10  # In a frame. The loss is a sum over objects, and is divided by this.


def load_teacher(name: str, task: str) -> Teacher:
    """The user's function, or a Hugging Face model. Without labels, it is held to what it saw in the raw frame."""
    if function := named_function(name):
        return function
    import transformers

    from weather_i2i_ros.perception.hugging_face import load_pretrained

    kind = (
        transformers.AutoModelForObjectDetection
        if task == "detection"
        else transformers.AutoModelForSemanticSegmentation
    )
    try:
        model, processor = load_pretrained(kind, name)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot load the teacher {name}: {error}") from error

    def forward(images: Tensor) -> Any:
        mean, std = (images.new_tensor(values)[:, None, None] for values in (processor.image_mean, processor.image_std))
        return model(pixel_values=((images - mean) / std).contiguous(memory_format=torch.channels_last))

    def segmentation(translated: Tensor, raw: Tensor, _: ByClass | None) -> Tensor:
        with torch.no_grad():
            confidence, classes = forward(raw).logits.float().softmax(1).max(1)
        return (
            functional.cross_entropy(forward(translated).logits.float(), classes, reduction="none")
            * (confidence > SURE)
        ).mean()

    return _detection(forward, model.config.id2label) if task == "detection" else segmentation


def _detection(forward: Callable[[Tensor], Any], names: dict[int, str]) -> Teacher:
    """DETR's matching loss, over the classes as `evaluate` groups them."""
    members = [class_of(names.get(index, "")) for index in range(len(names))] + ["no object"]
    classes = list(dict.fromkeys(members))
    grouping = torch.tensor([[member == name for name in classes] for member in members]).float()

    def queries(images: Tensor) -> tuple[Tensor, Tensor]:
        outputs = forward(images)
        if outputs.logits.shape[2] != len(members):
            raise ModelError("this detector has no `no object` class, as DETR has; give its loss as FILE.py:FUNCTION")
        with torch.autocast(images.device.type, enabled=False):
            return outputs.logits[0].float().softmax(1) @ grouping.to(images.device), outputs.pred_boxes[0].float()

    def loss(translated: Tensor, raw: Tensor, labels: ByClass | None) -> Tensor:
        if labels is None:
            with torch.no_grad():
                probabilities, boxes = queries(raw)
                confidence, wanted = probabilities[:, :NO_OBJECT].max(1)
                wanted, targets = wanted[confidence > SURE], boxes[confidence > SURE]
        else:
            known = {classes.index(name): boxes for name, boxes in labels.items() if name in classes}
            wanted = raw.new_tensor([index for index, boxes in known.items() for _ in range(len(boxes))]).long()
            corners = np.vstack([np.zeros((0, 4)), *(boxes.corners for boxes in known.values())])
            height, width = raw.shape[2:]
            top_left, bottom_right = np.hsplit(corners / [width, height, width, height], 2)
            targets = raw.new_tensor(np.hstack([(top_left + bottom_right) / 2, bottom_right - top_left]))
        probabilities, boxes = queries(translated)
        distances = BOX_WEIGHT * (boxes[:, None] - targets).abs().sum(2)
        found, claimed = linear_sum_assignment((distances - probabilities[:, wanted]).detach().cpu().numpy())
        nll = -probabilities.clamp(min=1e-6).log()
        background = nll[:, NO_OBJECT].sum() - nll[found, NO_OBJECT].sum()
        matched = (nll[found, wanted[claimed]] + distances[found, claimed]).sum()
        return (matched + NO_OBJECT_WEIGHT * background) / USUAL_OBJECTS

    return loss
