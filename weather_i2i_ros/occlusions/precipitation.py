"""Falling rain and snow: particles near the camera, and a veil like thin fog for all that falls further off."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from weather_i2i_ros.occlusions import particles
from weather_i2i_ros.occlusions.cover import Cover, View
from weather_i2i_ros.occlusions.fog import VISIBLE, Atmosphere, Fog
from weather_i2i_ros.occlusions.particles import Shower
from weather_i2i_ros.settings import require_within

MAX_PARTICLES = 60_000


@dataclass(frozen=True)
class Precipitation(Atmosphere):
    BRIGHTNESS: ClassVar[float]
    """Of a particle, as a multiple of the airlight."""

    density: float = 1.0
    scale: float = 1.0
    wind: float = 1.0
    speed: float = 3.0
    exposure: float = 0.006

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, density=(0, 10), scale=(0.1, 3), wind=(-30, 30), speed=(-40, 40), exposure=(0, 0.05))

    def shower(self) -> Shower:
        raise NotImplementedError

    def lit(self, cover: Cover, scene: Tensor, view: View) -> Cover:
        shower = self.shower()
        shower = shower._replace(number=min(shower.number, MAX_PARTICLES))
        plane = particles.draw(shower, view.key, view.seconds, view.shape, *self.optics(view))
        veil = super().lit(cover, scene, view)
        return veil._replace(particles=torch.from_numpy(plane), particle_brightness=self.BRIGHTNESS)


@dataclass(frozen=True)
class Rain(Precipitation):
    BY_SEVERITY: ClassVar = {"rate": (0, 5, 15, 40, 100, 200)}
    BRIGHTNESS: ClassVar = 1.6  # A drop shows a wide view, most of it sky.

    rate: float = 40.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, rate=(0, 500))

    def extinction(self) -> float:
        return float(0.312e-3 * self.rate**0.67)  # An empirical power law in the rainfall.

    def shower(self) -> Shower:
        return Shower(
            number=450 * self.density * self.rate**0.6,
            reach=3.0,
            radii=(0.0006 * self.scale, 0.002 * self.scale),
            fall=(4.5, 9.0),
            flutter=0.0,
            wind=self.wind,
            speed=self.speed,
            exposure=self.exposure,
            opacity=5.0,
        )

    def amount(self) -> tuple[float, str]:
        return self.rate, "mm/h"


@dataclass(frozen=True)
class Snow(Precipitation, Fog):
    """As in weather reports, how heavy it is is given by the visibility."""

    BY_SEVERITY: ClassVar = {"beta": (0, *(VISIBLE / metres for metres in (1500, 800, 400, 200, 100)))}
    BRIGHTNESS: ClassVar = 1.8

    def shower(self) -> Shower:
        return Shower(
            number=3.5e5 * self.density * torch.as_tensor(self.beta).item() ** 0.75,
            reach=6.0,
            radii=(0.002 * self.scale, 0.007 * self.scale),
            fall=(0.6, 1.4),
            flutter=0.04,
            wind=self.wind,
            speed=self.speed,
            exposure=self.exposure,
            opacity=1.8,
        )
