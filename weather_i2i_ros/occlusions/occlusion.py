"""The Python interface to the occlusions, which the node and the CLI use too."""

import dataclasses
import math
import operator
import zlib
from typing import Any, NamedTuple

import cv2
import torch
from torch import Tensor

from weather_i2i_ros.errors import FrameError, SettingError
from weather_i2i_ros.images.depth import depth_in_metres
from weather_i2i_ros.images.frame import Array, Frame, rgb_frame
from weather_i2i_ros.occlusions import DEFAULT_SEVERITY, MAX_SEVERITY, WITH_DEPTH
from weather_i2i_ros.occlusions.blend import blend_frame
from weather_i2i_ros.occlusions.chance import key_of
from weather_i2i_ros.occlusions.cover import Cover, Occluder, View
from weather_i2i_ros.occlusions.light import look_at_pixels
from weather_i2i_ros.occlusions.one_thread import one_torch_thread
from weather_i2i_ros.occlusions.parameters import make_occluder
from weather_i2i_ros.occlusions.ramp import Ramp
from weather_i2i_ros.occlusions.rendering import render
from weather_i2i_ros.settings import require

CACHED_VIEWS = 8
RAMP_STEPS = 100  # For each unit of severity. Between steps, a cover that does not move is used again.
_FULL_DEPTH_WIDTH = 1280  # Of wider depth, every second row and column is used.


class Occluded(NamedTuple):
    frame: Frame
    opacity: Array
    """H×W uint8."""

    @property
    def mask(self) -> Array:
        """255 where half or more of the scene is hidden, less where less is, and 0 where nothing changed."""
        return cv2.add(self.opacity, self.opacity)


class Renderer:
    """What one occlusion and a stack of them have in common."""

    kind: str
    """The name of its stream."""

    def __call__(self, rgb: Array, stamp: float | None = None, **options: Any) -> Array:
        """H×W×3 uint8 RGB in, a new array out; see `with_mask`."""
        return self._of_array(rgb, stamp, **options).frame.pixels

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
        an occlusion of its own, which another `seed` draws anew. `depth` is for fog, rain and snow.
        """
        result = self._of_array(rgb, stamp, camera=camera, seed=seed, depth=depth)
        return result.frame.pixels, result.mask

    def _of_array(self, rgb: Array, stamp: float | None, *, camera: str = "", **options: Any) -> Occluded:
        frame = rgb_frame(rgb)
        name = camera if camera or stamp is not None else str(zlib.crc32(frame.pixels[::7, ::7].tobytes()))
        return self.process(frame, stamp, name, **options)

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
        """A frame in either channel order in, a new one out."""
        raise NotImplementedError


class Occlusion(Renderer):
    """One kind of weather or lens fault. It can be pickled.

    `severity` runs from 0, which changes nothing, to 5, or is a `Ramp`. Any `parameters` win over it.
    """

    def __init__(self, kind: str, severity: float | Ramp = DEFAULT_SEVERITY, seed: int = 0, **parameters: Any) -> None:
        self.kind, self._parameters = kind, parameters
        self.ramp = severity if isinstance(severity, Ramp) else None
        self.occluder = make_occluder(kind, max(self.ramp.severities.values()) if self.ramp else severity, parameters)
        """With a ramp, as at its highest."""
        if self.ramp and make_occluder(kind, 0, parameters) == make_occluder(kind, MAX_SEVERITY, parameters):
            fixed = ", ".join(self.occluder.BY_SEVERITY)
            cure = f"leave that out, or keep {kind} off the ramp with {kind}.severity=3"
            raise SettingError(f"the ramp would not change {kind}, since its parameters fix {fixed}; {cure}")
        try:
            self.seed = operator.index(seed)
        except TypeError:
            raise SettingError(f"seed must be a whole number, got {seed!r}") from None
        self._latest: tuple[int, Occluder] | None = None
        self._cache: dict[View, tuple[Occluder, Cover]] = {}

    @classmethod
    def from_values(cls, kind: str, severity: float | Ramp, seed: int, values: dict[str, Any]) -> "Occlusion":
        """With parameters as `read_values` gives them, where a severity or seed may be among them too."""
        given: dict[str, Any] = {"severity": severity, "seed": seed}
        return cls(kind, **given | values)

    @torch.no_grad()
    @one_torch_thread()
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
        if not math.isfinite(stamp or 0):
            raise FrameError(f"the stamp must be a number of seconds, got {stamp}")
        occluder = self._occluder_at(stamp, camera)
        scene, lamps = look_at_pixels(frame.pixels, frame.bgr, find_lamps=occluder.LINEAR)
        still = View(frame.shape, key_of(self.seed if seed is None else int(seed), camera, self.kind), lens=lens)
        view = still._replace(seconds=stamp or 0.0, lamps=lamps)
        if depth is not None and self.kind in WITH_DEPTH:
            depth = depth[::2, ::2] if depth.ndim == 2 and depth.shape[1] > _FULL_DEPTH_WIDTH else depth
            view = view._replace(depth=torch.from_numpy(depth_in_metres(depth)))
        moves = occluder.MOVES or view.depth is not None
        cover = occluder.cover(scene, view) if moves else self._cached_cover(occluder, scene, still)
        return Occluded(*blend_frame(frame, occluder.lit(cover, scene, view), occluder.LINEAR, lamps))

    def _occluder_at(self, stamp: float | None, camera: str) -> Occluder:
        if not self.ramp:
            return self.occluder
        step, latest = round(self.ramp.at(stamp, camera) * RAMP_STEPS), self._latest
        if not latest or latest[0] != step:
            self._latest = latest = step, make_occluder(self.kind, step / RAMP_STEPS, self._parameters)
        return latest[1]

    def _cached_cover(self, occluder: Occluder, scene: Tensor, view: View) -> Cover:
        cached = self._cache.get(view)
        if not cached or cached[0] != occluder:
            cached = occluder, occluder.cover(scene, view)
            self._cache = dict([*self._cache.items(), (view, cached)][-CACHED_VIEWS:])
        return cached[1]

    def differentiable(
        self, images: Tensor, draw: int = 0, depth: Tensor | None = None, **parameters: Any
    ) -> tuple[Tensor, Tensor]:
        """For training: (N, 3, H, W) images from 0 to 1 in; the occluded images and (N, 1, H, W) opacity out.

        Gradients reach the images, and `sigma`, `alpha` or `beta` if given as tensors. Each image
        and each `draw` has an occlusion of its own. `depth` is (N, H, W) metres.
        """
        require(not self.ramp, "a batch has no stamps for a ramp to follow; give one severity")
        occluder = dataclasses.replace(self.occluder, **parameters) if parameters else self.occluder
        shape, results = (images.shape[2], images.shape[3]), []
        for index, image in enumerate(images):
            key = key_of(self.seed, f"{draw}/{index}", self.kind)
            results.append(render(image, occluder, View(shape, key, depth=None if depth is None else depth[index])))
        occluded, opacities = zip(*results, strict=True)
        return torch.stack(occluded), torch.stack(opacities)
