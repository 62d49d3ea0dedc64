"""Mud on the lens: drops that do not refract, and are brighter where they thin out at the rim."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.occlusions.blobs import Blobs, rasterise, slots, splat
from weather_i2i_ros.occlusions.blur import defocus
from weather_i2i_ros.occlusions.chance import key_of, uniform
from weather_i2i_ros.occlusions.cover import Cover, Occluder, View, colour_of
from weather_i2i_ros.settings import require, require_within

_SPLASHES = (3.0, 26.0), (9.0, 9.0), (24.0, 3.0), (48.0, 0.8)  # Radius and count.
_RIM = 0.75  # How much brighter the thinnest mud is.


@dataclass(frozen=True)
class Dirt(Occluder):
    BY_SEVERITY: ClassVar = {"density": (0, 0.6, 1.1, 1.7, 2.6, 4.0), "alpha": (0.6, 0.6, 0.75, 0.87, 0.95, 1.0)}

    alpha: float = 0.9
    sigma: float = 3.5
    density: float = 1.0
    scale: float = 1.0
    colour: list[float] = field(default_factory=lambda: [0.25, 0.19, 0.13])

    def __post_init__(self) -> None:
        require_within(self, alpha=(0, 1), sigma=(0, 64), density=(0, 10), scale=(0.1, 3), colour=(0, 1))
        require(len(self.colour) == 3, "colour needs red, green and blue")

    def cover(self, scene: Tensor, view: View) -> Cover:
        shape = view.working_shape
        thickness = scene.new_zeros(1, *shape)
        for splash, (radius, count) in enumerate(_SPLASHES):
            key = key_of(view.key, splash)
            x, y, size, elongation, *noise = uniform(key, 7, slots(count * self.density, view.shape, key / 2**64))
            blobs = Blobs(x, y, radius * self.scale * (0.7 + 0.8 * size), elongation**2, 0.3 * np.array(noise) - 0.15)
            pixels = rasterise(blobs, shape, scene)
            heaps = pixels.coverage * (1 - pixels.distance.square()).clamp(min=0)
            thickness = thickness + splat(pixels.flat_index, heaps[None], shape)

        rng = np.random.default_rng(view.key)
        lumps = sum(
            weight * resize(scene.new_tensor(rng.standard_normal((1, 1, cells * 9 // 16, cells))), shape)[0]
            for cells, weight in ((14, 0.5), (36, 0.4), (90, 0.25))
        )
        thickness = thickness * torch.exp(torch.as_tensor(lumps))
        planes = torch.cat([(3 * thickness - 0.3).clamp(0, 1), thickness.clamp(max=1)])
        mask, thick = defocus(planes, self.sigma).split(1)
        return Cover(self.alpha * mask, (colour_of(self.colour, scene) * (1 + _RIM * (1 - thick))).clamp(max=1))
