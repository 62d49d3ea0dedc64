"""What every occlusion is: `(1 − opacity)·scene + opacity·layer`."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

REFERENCE_WIDTH = 512  # Sizes and `sigma` are in pixels of a frame this wide.
WORKING_WIDTH = 320
DAYLIGHT_LEVEL = 0.42


class View(NamedTuple):
    """Everything besides its pixels that a frame's occlusion may depend on."""

    shape: tuple[int, int]
    key: int
    """Made from the seed and the camera."""
    seconds: float = 0.0
    lens: tuple[float, float] | None = None
    """The horizon and the focal length in frame heights, from a calibration."""
    depth: Tensor | None = None
    """(H, W) metres of any size, NaN where unknown."""

    @property
    def working_shape(self) -> tuple[int, int]:
        scale = min(1.0, WORKING_WIDTH / max(self.shape))
        return max(1, round(self.shape[0] * scale)), max(1, round(self.shape[1] * scale))


class Cover(NamedTuple):
    opacity: Tensor
    """(1, h, w) from 0 to 1, at any size."""
    layer: Tensor
    """(3, h, w) RGB from 0 to 1, at any size."""


@dataclass(frozen=True)
class Occluder:
    """A kind's parameters, and how it is rendered. A differentiable parameter may be a tensor."""

    BY_SEVERITY: ClassVar[dict[str, tuple[float, ...]]]
    """The values of some parameters at severities 0 to 5."""
    MOVES: ClassVar[bool] = False
    """If not, its cover depends on neither the scene nor the time, and is cached."""

    def cover(self, scene: Tensor, view: View) -> Cover:
        """`scene` is (3, h, w), the frame at a reduced size."""
        raise NotImplementedError

    def light(self, scene: Tensor) -> Tensor:
        """A factor on the layer, so that mud does not glow at night."""
        return (scene.mean() / DAYLIGHT_LEVEL).clamp(max=1)


def colour_of(rgb: list[float], like: Tensor) -> Tensor:
    return like.new_tensor(rgb)[:, None, None]


def defocus(planes: Tensor, sigma: Tensor | float) -> Tensor:
    """A true Gaussian blur of (C, h, w), with `sigma` in pixels of a frame 512 wide.

    As two matrix products: there is no kernel size to jump as `sigma` changes, and no padding.
    """
    sigma_pixels = sigma * (planes.shape[2] / REFERENCE_WIDTH) + 1e-2

    def matrix(size: int) -> Tensor:
        offsets = torch.arange(1 - size, size, dtype=planes.dtype, device=planes.device) / sigma_pixels
        # Cut far out, where tails would only be slow subnormal numbers.
        kernel = torch.exp(-0.5 * offsets.square().clamp(max=60)) * (offsets.abs() < 7)
        weights = kernel.unfold(0, size, 1).flip(0)
        return weights / weights.sum(1, keepdim=True)

    return matrix(planes.shape[1]) @ planes @ matrix(planes.shape[2]).T
