"""The Python interface to the occlusions, which the node and the CLI use too."""

import dataclasses
import math
import operator
import zlib
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.errors import FrameError, SettingError
from weather_i2i_ros.images.depth import depth_in_metres
from weather_i2i_ros.images.frame import Array, Frame, rgb_frame
from weather_i2i_ros.inference import fields, fields_torch
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY
from weather_i2i_ros.occlusions.chance import key_of
from weather_i2i_ros.occlusions.cover import View
from weather_i2i_ros.occlusions.parameters import make_occluder

SCENE_SHAPE = 72, 128  # All that any occluder needs to see of the frame.
CACHED_VIEWS = 8


class Occluded(NamedTuple):
    frame: Frame
    opacity: Array
    """H×W uint8."""

    @property
    def mask(self) -> Array:
        """255 where half or more of the scene is hidden, less where less is, and 0 where nothing changed."""
        return cv2.add(self.opacity, self.opacity)


class Occlusion:
    """Raindrops, dirt, fog or a composite occluder. It keeps no state, and can be pickled.

    `severity` runs from 0, which changes nothing, to 5. Any `parameters` win over it.
    """

    def __init__(self, kind: str, severity: float = DEFAULT_SEVERITY, seed: int = 0, **parameters: Any) -> None:
        self.kind, self.occluder = kind, make_occluder(kind, severity, parameters)
        try:
            self.seed = operator.index(seed)
        except TypeError:
            raise SettingError(f"seed must be a whole number, got {seed!r}") from None
        self._cache: dict[View, tuple[Array, Tensor]] = {}

    @classmethod
    def from_values(cls, kind: str, severity: float, seed: int, values: dict[str, Any]) -> "Occlusion":
        """With parameters as `read_values` gives them, where a severity or seed may be among them too."""
        given: dict[str, Any] = {"severity": severity, "seed": seed}
        return cls(kind, **given | values)

    def __call__(self, rgb: Array, stamp: float | None = None, **options: Any) -> Array:
        """H×W×3 uint8 RGB in, a new array out; see `with_mask`."""
        return self.with_mask(rgb, stamp, **options)[0]

    def with_mask(
        self,
        rgb: Array,
        stamp: float | None = None,
        *,
        camera: str = "",
        seed: int | None = None,
        depth: Array | None = None,
    ) -> tuple[Array, Array]:
        """The occluded frame and its mask.

        With a `stamp` in seconds, frames of one `camera` form a video. Without, each picture gets
        an occlusion of its own, which another `seed` draws anew. `depth` is for fog.
        """
        frame = rgb_frame(rgb)
        name = camera if camera or stamp is not None else str(zlib.crc32(frame.pixels[::7, ::7].tobytes()))
        result = self.process(frame, stamp, name, depth=depth, seed=seed)
        return result.frame.pixels.copy() if result.frame is frame else result.frame.pixels, result.mask

    @torch.no_grad()
    def process(
        self,
        frame: Frame,
        stamp: float | None,
        camera: str,
        *,
        depth: Array | None = None,
        lens: tuple[float, float] | None = None,
        seed: int | None = None,
    ) -> Occluded:
        """A frame in either channel order. The result holds that same frame if nothing covers it."""
        if not math.isfinite(stamp or 0):
            raise FrameError(f"the stamp must be a number of seconds, got {stamp}")
        order = [2, 1, 0] if frame.bgr else [0, 1, 2]
        scene = torch.from_numpy(fields.reduce(frame.pixels, SCENE_SHAPE)).permute(2, 0, 1)[order] / 255
        view = View(frame.shape, key_of(self.seed if seed is None else int(seed), camera, self.kind), lens=lens)
        if self.occluder.MOVES:
            opacity, layer = self._render(scene, view._replace(seconds=stamp or 0.0))
        elif depth is not None and self.kind == "fog":
            opacity, layer = self._render(scene, view._replace(depth=torch.from_numpy(depth_in_metres(depth))))
        else:
            opacity, layer = self._cache.get(view) or self._render(scene, view)
            if view not in self._cache:
                self._cache = dict([*self._cache.items(), (view, (opacity, layer))][-CACHED_VIEWS:])
        if not cv2.countNonZero(opacity):
            return Occluded(frame, opacity)
        bias = (layer * self.occluder.light(scene))[order].numpy()
        return Occluded(
            Frame(fields.apply_fields(frame.pixels, np.zeros_like(bias), bias, weights=opacity), frame.bgr), opacity
        )

    def _render(self, scene: Tensor, view: View) -> tuple[Array, Tensor]:
        opacity, layer = self.occluder.cover(scene, view)
        return cv2.resize(cv2.convertScaleAbs(opacity[0].numpy(), alpha=255), view.shape[::-1]), layer

    def differentiable(
        self, images: Tensor, draw: int = 0, depth: Tensor | None = None, **parameters: Any
    ) -> tuple[Tensor, Tensor]:
        """For training: (N, 3, H, W) images from 0 to 1 in; the occluded images and (N, 1, H, W) opacity out.

        Gradients reach the images, and `sigma`, `alpha` or `beta` if given as tensors. Each image
        and each `draw` has an occlusion of its own. `depth` is (N, H, W) metres.
        """
        occluder = dataclasses.replace(self.occluder, **parameters) if parameters else self.occluder
        shape = images.shape[2], images.shape[3]
        opacities, layers = [], []
        for index, scene in enumerate(fields_torch.reduce(images, SCENE_SHAPE)):
            key = key_of(self.seed, f"{draw}/{index}", self.kind)
            opacity, layer = occluder.cover(scene, View(shape, key, depth=None if depth is None else depth[index]))
            opacities.append(fields_torch.resize(opacity[None], shape))
            layers.append(fields_torch.resize(layer[None], shape) * occluder.light(scene))
        return torch.lerp(images, torch.cat(layers), torch.cat(opacities)), torch.cat(opacities)
