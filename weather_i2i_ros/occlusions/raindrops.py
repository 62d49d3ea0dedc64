"""Drops that land on the lens, stay, slide and dry (Pizzati et al., section 4.2.1)."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields_torch import reduce
from weather_i2i_ros.occlusions.blobs import Blobs, rasterise, slots, splat
from weather_i2i_ros.occlusions.chance import key_of, uniform
from weather_i2i_ros.occlusions.cover import Cover, Occluder, View, defocus
from weather_i2i_ros.settings import require, require_one_of, require_within

VARIANTS = "full", "refract", "gaussian"
TYPES = 4
LANDING_S = 0.25
DRYING = 0.3  # The last share of a drop's life.
SLIDING_RADIUS = 6.5  # Smaller drops are held by surface tension.
_SEEN_SHAPE = 18, 32  # A drop shrinks the scene so much that more detail would only sparkle.


@dataclass(frozen=True)
class Raindrops(Occluder):
    BY_SEVERITY: ClassVar = {"density": (0, 0.4, 0.9, 1.5, 2.5, 4.0), "scale": (1, 0.85, 0.9, 1, 1.2, 1.45)}
    MOVES: ClassVar = True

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

    def light(self, scene: Tensor) -> Tensor:
        return scene.new_ones(())

    def cover(self, scene: Tensor, view: View) -> Cover:
        shape, seen = view.working_shape, reduce(scene[None], _SEEN_SHAPE)
        indices, values = [], []
        for drop_type in range(TYPES):
            blobs, thickness, presence = self._drops(drop_type, view)
            pixels = rasterise(blobs, shape, scene)
            u, v, rho, weight = scene.new_tensor(np.stack([blobs.x, blobs.y, thickness, presence]))[:, pixels.blob]
            inner = pixels.distance.clamp(max=1).square()
            if self.variant == "gaussian":
                weight, colour = weight * torch.exp(-2 * inner), scene.new_full((3, len(u)), 0.8)
            else:
                # Equation 7. The displacement maps are a ball lens's: upside down, and widest at the rim.
                bend = rho * (1 + inner)
                where = torch.stack([u - pixels.x * bend, v - (pixels.y + 0.35) * bend * 1.5], 1) * 2 - 1
                colour = functional.grid_sample(seen, where[None, None], padding_mode="border", align_corners=False)
                # The lens also gathers sky from above the frame, and loses light at its rim.
                colour = colour[0, :, 0] * (1.25 - 0.3 * inner**2) + seen.mean() * 0.3 * (0.5 + pixels.y).clamp(min=0)
            weight = weight * pixels.coverage
            indices.append(pixels.flat_index)
            values.append(torch.cat([weight[None], colour.clamp(max=1) * weight]))
        planes = splat(torch.cat(indices), torch.cat(values, 1), shape)
        total_weight, _ = planes.split([1, 3])
        opacity, premultiplied = defocus(planes / total_weight.clamp(min=1), self.sigma).split([1, 3])
        return Cover(self.alpha * opacity, premultiplied / (opacity + 1e-5))

    def _drops(self, drop_type: int, view: View) -> tuple[Blobs, Array, Array]:
        """Each slot holds one drop after another, on a clock of its own that has always been running."""
        key = key_of(view.key, drop_type)
        slot = slots(self.frequencies[drop_type] * self.density, view.shape, key / 2**64)
        pace, phase = uniform(key, 2, slot)
        lifetime = self.lifetime * (0.5 + pace)
        turn, age = np.divmod(view.seconds / lifetime + phase, 1)
        x, y, size, elongation, thickness, start, *noise = uniform(key, 9, slot, turn)

        radius = self.sizes[drop_type] * self.scale * (0.7 + 0.6 * size)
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
