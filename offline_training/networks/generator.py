"""What the training loop and the export ask of any generator."""

from typing import Any

import torch
from torch import Tensor, nn

from weather_i2i_ros.inference.fields_torch import apply_fields, reduce


class Generator(nn.Module):
    kind: str
    """As in the model card. `forward` is that kind's network."""
    state_size = 1
    styled = False
    feature_widths: tuple[int, ...]

    def features(self, image: Tensor) -> list[Tensor]:
        """Its encoder's layers for (N, 3, H, W) images from 0 to 1, for PatchNCE."""
        raise NotImplementedError

    def fields(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Gain and bias before any gate, and the gate's logit."""
        painted = self(image)  # A whole picture is a bias under no gain.
        return torch.zeros_like(painted[..., :1, :1]), painted, None

    def translate(
        self, frames: Tensor, shape: tuple[int, int], reach: float, crop: Any = ...
    ) -> tuple[Tensor, Tensor | None]:
        """Frames of any size, or the slice `crop` of them, by the path that is served; and the gate's logit."""
        gain, bias, adverse = self.fields(frames if frames.shape[2:] == shape else reduce(frames, shape))
        return apply_fields(frames, gain, bias, reach, crop), adverse
