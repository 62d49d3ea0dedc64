"""What every occlusion is: `(1 − opacity)·scene + opacity·layer`."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from torch import Tensor

from weather_i2i_ros.occlusions.light import Lamps, daylight

WORKING_WIDTH = 320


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
    lamps: Lamps | None = None

    @property
    def working_shape(self) -> tuple[int, int]:
        return self.within(WORKING_WIDTH)

    def within(self, side: int) -> tuple[int, int]:
        """The frame's shape, reduced so that neither side is longer than this."""
        scale = min(1.0, side / max(self.shape))
        return max(1, round(self.shape[0] * scale)), max(1, round(self.shape[1] * scale))


class Cover(NamedTuple):
    opacity: Tensor
    """(1, h, w) from 0 to 1, at any size."""
    layer: Tensor
    """(3, h, w) RGB at any size, where 1 is white. In linear light it may be brighter."""
    particles: Tensor | None = None
    """(H, W) uint8 at the frame's size: the opacity of streaks or flakes, in front of the rest."""
    particle_brightness: float = 1.0
    """As a multiple of the layer's."""


@dataclass(frozen=True)
class Occluder:
    """A kind's parameters, and how it is rendered. A differentiable parameter may be a tensor."""

    BY_SEVERITY: ClassVar[dict[str, tuple[float, ...]]]
    """The values of some parameters at severities 0 to 5."""
    MOVES: ClassVar[bool] = False
    """If not, its `cover` depends on neither the scene nor the time, and is cached."""
    LINEAR: ClassVar[bool] = False
    """Whether it passes light on, and so is blended in linear light and shown the lamps. If not, levels are blended."""

    def cover(self, scene: Tensor, view: View) -> Cover:
        """`scene` is (3, h, w) levels from 0 to 1, the frame at a reduced size."""
        raise NotImplementedError

    def lit(self, cover: Cover, scene: Tensor, view: View) -> Cover:
        """The cover in this frame's light, which is never cached. Mud must not glow at night."""
        return cover._replace(layer=cover.layer * daylight(scene))

    def amount(self) -> tuple[float, str] | None:
        """How much of it there is, and the physical unit of that, if it has one."""
        return None


def colour_of(rgb: list[float], like: Tensor) -> Tensor:
    return like.new_tensor(rgb)[:, None, None]
