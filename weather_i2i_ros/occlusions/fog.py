"""Fog by Koschmieder's law, in linear light: `t·scene + (1 − t)·airlight`, with `t = exp(−beta·depth)`."""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from weather_i2i_ros.occlusions.blur import resized
from weather_i2i_ros.occlusions.cover import Cover, Occluder, View, colour_of
from weather_i2i_ros.occlusions.light import daylight, glow
from weather_i2i_ros.settings import require, require_within

FAR_M = 1000.0
VISIBLE = -math.log(0.05)  # Visibility times beta: the distance at which 5% of the contrast is left.
_DAY_AIRLIGHT = (0.76, 0.77, 0.79), (0.7, 0.71, 0.72), (0.56, 0.56, 0.57)  # From top to bottom: the road shades it.
_HALO_EXTINCTION = 0.2  # Droplets scatter mostly forwards, so a halo fades this much more slowly than its lamp.


def flat_road_depth(rows: int, horizon: float, focal: float, camera_height_m: float) -> Tensor:
    """Metres to a flat road for each image row, shape (rows, 1). The sky is at `FAR_M`.

    `horizon` (from the top) and `focal` are in frame heights.
    """
    below = (torch.arange(rows) + 0.5) / rows - horizon
    return (focal * camera_height_m / below.clamp(min=1e-6)).clamp(max=FAR_M)[:, None]


def transmission(depth: Tensor, beta: Tensor | float) -> Tensor:
    """The share of the scene's light that arrives from `depth` metres; `beta` is per metre."""
    return torch.exp(-beta * depth)


@dataclass(frozen=True)
class Atmosphere(Occluder):
    """Air that scatters light: what fog, rain and snow have in common."""

    LINEAR: ClassVar = True

    airlight: list[float] | None = None
    horizon: float | None = None
    field_of_view: float | None = None
    camera_height: float = 1.5
    roadside: float = 18.0
    backdrop: float = 70.0

    def __post_init__(self) -> None:
        require_within(self, airlight=(0, 1), horizon=(-1, 2), field_of_view=(5, 170))
        require_within(self, camera_height=(0.05, 100), roadside=(0.5, FAR_M), backdrop=(1, FAR_M))
        require(
            self.airlight is None or len(self.airlight) in (1, 3), "airlight needs one level, or red, green and blue"
        )

    def extinction(self) -> float:
        """Per metre."""
        raise NotImplementedError

    def cover(self, scene: Tensor, view: View) -> Cover:
        if view.depth is None:
            depth = self._prior(view, view.working_shape).to(scene)
        else:
            depth = view.depth.to(scene).clamp(max=1e5)
            if depth.sum().isnan():
                prior = self._prior(view, (depth.shape[0], depth.shape[1])).to(scene)
                depth = torch.where(depth.isnan(), prior, depth)
        airlight = (
            colour_of(self.airlight, scene).expand(3, 1, 1)
            if self.airlight
            else scene.new_tensor(_DAY_AIRLIGHT).T[..., None]
        )
        # Beyond this optical depth nothing is left but subnormal numbers, which are slow.
        return Cover(1 - (-self.extinction() * depth).clamp_(min=-30).exp_()[None], airlight.square())

    def lit(self, cover: Cover, scene: Tensor, view: View) -> Cover:
        layer = cover.layer if self.airlight else cover.layer * daylight(scene).square()
        if view.lamps:
            shape = view.lamps.light.shape[1:]
            through = (1 - resized(cover.opacity, shape) - 1e-6).clamp(min=1e-12)
            layer = resized(layer, shape) + glow(view.lamps.light * through**_HALO_EXTINCTION)
        return cover._replace(layer=layer)

    def optics(self, view: View) -> tuple[float, float]:
        """The horizon and the focal length, in frame heights."""
        horizon, focal = view.lens or (0.5, None)
        if self.field_of_view or focal is None:
            focal = view.shape[1] / view.shape[0] / 2 / math.tan(math.radians(self.field_of_view or 60) / 2)
        return horizon if self.horizon is None else self.horizon, focal

    def _prior(self, view: View, shape: tuple[int, int]) -> Tensor:
        """A flat road between two rows of things. With the road alone, all above the horizon would vanish."""
        horizon, focal = self.optics(view)
        road = flat_road_depth(shape[0], horizon, focal, self.camera_height)
        sideways = ((torch.arange(shape[1]) + 0.5) / shape[1] - 0.5).abs() * view.shape[1] / view.shape[0] / focal
        # A soft minimum, since a crease in the depth would show as a line in the fog.
        return (road**-2 + ((sideways / self.roadside) ** 2 + self.backdrop**-2)).rsqrt()


@dataclass(frozen=True)
class Fog(Atmosphere):
    BY_SEVERITY: ClassVar = {"beta": (0, *(VISIBLE / metres for metres in (500, 250, 130, 70, 35)))}

    beta: float = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, beta=(0, 3))

    def extinction(self) -> float:
        return self.beta

    def amount(self) -> tuple[float, str]:
        return VISIBLE / self.beta if self.beta else math.inf, "m visibility"
