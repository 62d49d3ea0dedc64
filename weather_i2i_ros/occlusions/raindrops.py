"""Drops that land on the lens, stay, slide and dry (Pizzati et al., section 4.2.1)."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.occlusions.blobs import Blobs, Pixels, rasterise, slots, splat
from weather_i2i_ros.occlusions.blur import REFERENCE_WIDTH, defocus
from weather_i2i_ros.occlusions.chance import key_of, uniform
from weather_i2i_ros.occlusions.cover import WORKING_WIDTH, Cover, Occluder, View
from weather_i2i_ros.occlusions.light import glow
from weather_i2i_ros.settings import require, require_one_of, require_within

VARIANTS = "full", "refract", "gaussian"
TYPES = 4
LANDING_S = 0.25
DRYING = 0.3  # The last share of a drop's life.
SLIDING_RADIUS = 6.5  # Smaller drops are held by surface tension.
_SEEN_SHAPE = 18, 32  # A drop shrinks the scene so much that more detail would only sparkle.
_SHARPEST_WIDTH = 960
_IN_FOCUS = 2.0  # Below this sigma, a drop's dark rim begins to show.
_FLARE = 1.5  # How much of the halo of the lamps near it a drop sends into the camera.
_REFRACTED_LAMPS = 0.4  # The share of their light that passes through a drop without being scattered.
_BRIGHTEST = 3.0  # Times white. A brighter drop would burn out its whole blur.


@dataclass(frozen=True)
class Raindrops(Occluder):
    BY_SEVERITY: ClassVar = {"density": (0, 0.4, 0.9, 1.5, 2.5, 4.0), "scale": (1, 0.85, 0.9, 1, 1.2, 1.45)}
    MOVES: ClassVar = True
    LINEAR: ClassVar = True

    sigma: float = 3.4
    alpha: float = 1.0
    sizes: list[float] = field(default_factory=lambda: [3.4, 5.2, 7.5, 11.5])
    frequencies: list[float] = field(default_factory=lambda: [44.0, 30.0, 13.0, 3.5])
    scale: float = 1.0
    density: float = 1.0
    shape: float = 0.3
    noise: float = 0.1
    thickness: float = 0.4
    lifetime: float = 8.0
    variant: str = "full"

    def __post_init__(self) -> None:
        require_within(self, sigma=(0, 64), alpha=(0, 1), sizes=(0.1, 40), frequencies=(0, 1000), scale=(0.1, 3))
        require_within(self, density=(0, 10), shape=(0, 1), noise=(0, 0.15), thickness=(0, 2), lifetime=(1, 1e6))
        require(len(self.sizes) == len(self.frequencies) == TYPES, f"sizes and frequencies need {TYPES} values each")
        require_one_of("variant", self.variant, VARIANTS)
        area = self.density * self.scale**2 * float(np.square(self.sizes) @ self.frequencies)
        require(area < 400_000, "these drops would cover the frame many times over")

    def lit(self, cover: Cover, scene: Tensor, view: View) -> Cover:
        return cover

    def cover(self, scene: Tensor, view: View) -> Cover:
        # The sharper the drops, the finer the grid: its pixels are never much wider than the blur.
        sigma = torch.as_tensor(self.sigma).item()
        fineness = math.ceil(REFERENCE_WIDTH / WORKING_WIDTH / max(sigma, 1e-3))
        shape = view.within(min(fineness * WORKING_WIDTH, _SHARPEST_WIDTH))
        blobs, thickness, presence = self._drops(view)
        pixels = rasterise(blobs, shape, scene)
        drops = scene.new_tensor(np.stack([blobs.x, blobs.y, thickness, presence]))
        weight = drops[3].index_select(0, pixels.blob) * pixels.coverage
        if self.variant == "gaussian":
            weight = weight * torch.exp(-2 * pixels.distance.clamp(max=1).square())
            colour = scene.new_full((3, len(weight)), 0.8**2)
        else:
            colour = self._refracted(scene, view, drops[:3], pixels)
        # Where drops overlap they share the pixel.
        total = splat(pixels.flat_index, weight[None], shape).flatten().index_select(0, pixels.flat_index)
        weight = weight / total.clamp(min=1)
        planes = splat(pixels.flat_index, torch.cat([weight[None], colour * weight]), shape)
        opacity, premultiplied = defocus(planes, self.sigma).split([1, 3])
        return Cover(self.alpha * opacity, premultiplied / (opacity + 1e-6))

    def _refracted(self, scene: Tensor, view: View, drops: Tensor, pixels: Pixels) -> Tensor:
        """(3, P) linear light. `drops` is each one's place and thickness."""
        u, v, rho = (part.index_select(0, pixels.blob) for part in drops)
        seen = functional.adaptive_avg_pool2d(scene, _SEEN_SHAPE).square()
        ambient = scene.mean().square()
        if view.lamps:
            seen = seen + _REFRACTED_LAMPS * functional.adaptive_avg_pool2d(view.lamps.light, _SEEN_SHAPE)
        # Equation 7. The displacement maps are a ball lens's: upside down, and widest at the rim.
        inner = pixels.distance.clamp(max=1).square()
        bend = rho * (1 + inner)
        colour = _sampled(seen, u - pixels.x * bend, v - (pixels.y + 0.35) * bend * 1.5)
        # The lens also gathers sky from above the frame, and loses light at its rim.
        colour = colour * (1.15 - 0.35 * inner.square()) + ambient * 0.35 * (0.5 + pixels.y).clamp(min=0)
        if view.lamps:  # It flares on the side away from the lamps overhead.
            flare = _FLARE * _sampled(glow(view.lamps.light), drops[0], drops[1]).index_select(1, pixels.blob)
            colour = colour + flare * (0.6 + inner * pixels.y.clamp(-0.5, 1))
        # Light that meets the rim is reflected back into the drop. Defocus fills that dark line in.
        focus = (1 - torch.as_tensor(self.sigma) / _IN_FOCUS).clamp(min=0)
        return (colour * (1 - 0.85 * focus * inner.square().square())).clamp(max=_BRIGHTEST)

    def _drops(self, view: View) -> tuple[Blobs, Array, Array]:
        """Each slot holds one drop after another, on a clock of its own that has always been running."""
        keys = [key_of(view.key, drop_type) for drop_type in range(TYPES)]
        by_type = [slots(n * self.density, view.shape, k / 2**64) for n, k in zip(self.frequencies, keys, strict=True)]
        slot, drop_type = np.concatenate(by_type), np.repeat(np.arange(TYPES), [len(own) for own in by_type])
        key = np.array(keys, np.uint64)[drop_type]
        pace, phase = uniform(key, 2, slot)
        lifetime = self.lifetime * (0.5 + pace)
        turn, age = np.divmod(view.seconds / lifetime + phase, 1)
        x, y, size, elongation, thickness, start, *noise = uniform(key, 9, slot, turn)

        radius = np.array(self.sizes)[drop_type] * self.scale * (0.7 + 0.6 * size)
        sliding = np.maximum(0, age - 0.25 - start) * (radius > SLIDING_RADIUS)
        left = np.minimum(1, (1 - age) / DRYING)
        irregular = self.variant == "full"
        blobs = Blobs(
            x + 0.01 * np.sin(20 * sliding) * sliding,
            y - 0.02 + 0.9 * sliding**2,
            radius * np.sqrt(left),
            irregular * self.shape * (2 * elongation**2 + 3 * sliding),
            irregular * self.noise * (2 * np.array(noise) - 1),
        )
        presence = np.minimum(age * lifetime / LANDING_S, 3 * left).clip(max=1)
        return blobs, self.thickness * (0.5 + thickness if irregular else np.ones(len(slot))), presence


def _sampled(planes: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(C, P) values of (C, h, w) planes at P places, given in frame widths and heights."""
    where = torch.stack([x, y], 1) * 2 - 1
    return functional.grid_sample(planes[None], where[None, None], padding_mode="border", align_corners=False)[0, :, 0]
