"""Foreground masks: where the things are that will have moved by the next drive."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import ModelError, TrainingError
from weather_i2i_ros.images.compressed import encode_grey
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.engine_cache import cache_folder
from weather_i2i_ros.perception.boxes import MOVER_SCORE, MOVERS, class_of, mover_mask
from weather_i2i_ros.perception.load import load_detector
from weather_i2i_ros.recordings.sidecars import SidecarFiles

MASK_RCNN = "mask-rcnn"


class Masks:
    """`source` is none, mask-rcnn, a detector as `evaluate` takes one, or a folder of masks."""

    def __init__(self, source: str, data: Path, names: list[str]) -> None:
        self._source = source
        folders = [
            path for path in (data / source, Path(source)) if path.is_dir() and not (path / "config.json").exists()
        ]
        self._files = SidecarFiles(folders[0], names) if folders else None
        if self._files and (missing := [name for name in names if name not in self._files]):
            raise TrainingError(f"{folders[0]} has no mask for {missing[0]}, and {len(missing) - 1} more")

    def foreground(self, name: str, rgb: Array) -> Array:
        """A boolean mask of any size. A model's masks are cached by the frame's pixels."""
        if self._files:
            return self._files.read(name) > 0
        if self._source == "none":
            return np.zeros((1, 1), bool)
        saved = cache_folder() / "masks" / f"{hashlib.sha256(self._identity + rgb.tobytes()).hexdigest()[:32]}.png"
        if not saved.exists():
            with staged(saved) as draft:
                draft.write_bytes(encode_grey(self._model(rgb).astype(np.uint8) * 255))
        return np.asarray(Image.open(saved)) > 0

    @functools.cached_property
    def _identity(self) -> bytes:
        """A file's name is not enough: its contents may change."""
        file = Path(self._source.rpartition(":")[0] or self._source)
        return self._source.encode() + (hashlib.sha256(file.read_bytes()).digest() if file.is_file() else b"")

    @functools.cached_property
    def _model(self) -> Callable[[Array], Array]:
        if self._source == MASK_RCNN:
            return _mask_rcnn()
        detector = load_detector(self._source)
        return lambda rgb: mover_mask(detector(rgb), rgb.shape, (rgb.shape[0], rgb.shape[1]))


def _mask_rcnn() -> Callable[[Array], Array]:
    from torchvision.models import detection

    from weather_i2i_ros.perception.pretrained import best_device, unit_batch

    weights = detection.MaskRCNN_ResNet50_FPN_Weights.COCO_V1
    try:
        model = detection.maskrcnn_resnet50_fpn(weights=weights, box_score_thresh=MOVER_SCORE).eval().to(best_device())
    except OSError as error:
        raise ModelError(f"cannot download Mask R-CNN ({error}); try capit.masks=facebook/detr-resnet-50") from error

    @torch.no_grad()
    def foreground(rgb: Array) -> Array:
        (found,) = model(unit_batch(rgb))
        moving = [class_of(weights.meta["categories"][label]) in MOVERS for label in found["labels"].tolist()]
        return np.asarray((found["masks"][moving, 0] > 0.5).any(0).cpu())

    return foreground
