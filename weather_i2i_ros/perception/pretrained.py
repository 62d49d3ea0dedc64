"""Frozen ImageNet networks from timm."""

from typing import Any

import timm
import torch
from huggingface_hub import try_to_load_from_cache
from torch import Tensor

from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.images.frame import Array

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def frozen(name: str, **options: Any) -> Any:
    """Once its weights are in the cache, the hub is not asked again."""
    try:
        cached = timm.is_model(name) and try_to_load_from_cache(f"timm/{name}", "model.safetensors")
        source = {"file": cached} if isinstance(cached, str) else None
        network: Any = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options)
    except (OSError, RuntimeError) as error:
        raise ModelError(f"cannot load timm/{name}: {error}") from error
    return network.eval().requires_grad_(False).to(best_device(), memory_format=torch.channels_last)


def unit_batch(rgb: Array) -> Tensor:
    """(1, 3, H, W) from 0 to 1."""
    return torch.tensor(rgb, device=best_device())[None].permute(0, 3, 1, 2) / 255


def normalised(images: Tensor) -> Tensor:
    mean, std = (images.new_tensor(values)[:, None, None] for values in (_MEAN, _STD))
    return (images - mean) / std


def as_batch(rgb: Array) -> Tensor:
    """(1, 3, H, W) as ImageNet networks take it."""
    return normalised(unit_batch(rgb))
