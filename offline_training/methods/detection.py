"""A frozen detector's opinion of a translated frame, as a loss. The default model, `adapt` and `tune` learn from it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_area, box_iou

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.perception.boxes import MIN_IOU, NO_BOXES, ByClass

SCORE, CLASS = 4, 5  # The columns of a label, after its corners.
SURE_LABEL = 0.85
DOUBTFUL = 0.3  # The score of a label where a detection is neither right nor wrong: a crowd, or what is cut or hidden.

MIN_HEIGHT = 9  # Pixels. No small detector finds less.
IOU_SHARPNESS = 15.0
HARD_NEGATIVES, FALSE_WEIGHT = 10, 0.5
SCORE_FLOOR = 0.03  # Inside the logarithm, so that an object that is beyond finding does not decide the step.
USUAL_OBJECTS = 3


def as_rows(boxes: ByClass, classes: Sequence[str]) -> Array:
    """(N, 6): left, top, right and bottom, the score, and the index in `classes`."""
    by_class = (boxes.get(name, NO_BOXES) for name in classes)
    rows = [np.c_[b.corners, np.where(b.crowd, DOUBTFUL, b.scores), np.full(len(b), i)] for i, b in enumerate(by_class)]
    return np.vstack(rows).astype(np.float32)


def detection_loss(corners: Tensor, scores: Tensor, labels: Tensor) -> Tensor:
    """What AP asks for, whatever the detector: a sure box on each labelled object, and none where there is no label.

    `corners` is (N, 4), `scores` is (N, classes), and `labels` is as `as_rows` gives them. An unsure label excuses
    a box, and does not ask for one.
    """
    overlap = box_iou(corners, labels[:, :4]).nan_to_num()
    wanted = (labels[:, SCORE] > SURE_LABEL) & (labels[:, 3] - labels[:, 1] >= MIN_HEIGHT)
    hits = scores[:, labels[:, CLASS].long()] * torch.sigmoid(IOU_SHARPNESS * (overlap - MIN_IOU))
    best = torch.cat([hits, hits.new_zeros(1, len(labels))]).amax(0)  # A detector may give no box at all.
    missed = -torch.log(best[wanted] + SCORE_FLOOR).sum()
    with torch.no_grad():
        areas = box_area(corners)[:, None]
        inside = overlap * (areas + box_area(labels[:, :4])) / (1 + overlap) / areas
        excused = ((overlap > MIN_IOU / 2) | (inside > 0.5)).any(1)
    false = (scores.amax(1) * ~excused).topk(min(HARD_NEGATIVES, len(scores))).values
    invented = -(false.detach() * torch.log(1 + SCORE_FLOOR - false)).sum()
    return (missed + FALSE_WEIGHT * invented) / wanted.sum().clamp(min=USUAL_OBJECTS)
