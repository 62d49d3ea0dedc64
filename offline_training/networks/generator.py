"""What the training loop and the export ask of any generator."""

from typing import Any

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
        raise NotImplementedError

    def gate_logits(self, image: Tensor) -> Tensor | None:
        """For images of the working size."""
        return self.translate(image, (image.shape[2], image.shape[3]), reach=1.0)[1]

    def translate(
        self, frames: Tensor, shape: tuple[int, int], reach: float, crop: Any = ...
    ) -> tuple[Tensor, Tensor | None]:
        """Frames of any size, or the slice `crop` of them, by the path that is served; and the gate's logit."""
        gain, bias, adverse = self.fields(at_working_size(frames, shape))
        return apply_fields(frames, gain, bias, reach, crop), adverse


def at_working_size(frames: Tensor, shape: tuple[int, int]) -> Tensor:
    """What a generator sees of (N, 3, H, W) frames, as when it is served."""
    return frames if frames.shape[2:] == shape else reduce(frames, shape)


def always(keep: Tensor) -> Tensor:
    """The amount, 1, of a generator without a gate. It reads `keep`, or the export would drop that input."""
    return (keep[None] + 1).clamp(max=1)
