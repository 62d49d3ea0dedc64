"""A short rendered drive through daylight, fog and dusk. It holds no photograph."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from weather_i2i_ros.demo import sprites
from weather_i2i_ros.images.frame import Array, Frame

SPEED_M_S = 11.0
CAMERA_HEIGHT_M = 1.5
HORIZON = 0.48  # From the top, in frame heights.
FOCAL = 1.4  # In frame heights.
LOOP_M = 216.0  # The street repeats after this.
TEXELS_PER_M = 20
SKY_M = 1000.0


class View(NamedTuple):
    rgb: Array
    depth: Array
    """Metres, float32."""
    lamps: Array
    """Non-zero where a pixel gives its own light."""


def weather_at(progress: float) -> dict[str, float]:
    """The fog and dusk, each 0 to 1, at a point from 0 to 1 along the demo."""
    return {
        "fog": float(np.interp(progress, [0.18, 0.3, 0.56, 0.64], [0, 1, 1, 0])),
        "dusk": float(np.interp(progress, [0.62, 0.74], [0, 1])),
    }


class Drive:
    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape = height, width = shape
        self._focal, self._horizon = FOCAL * height, int(HORIZON * height)
        rng = np.random.default_rng(7)
        below = np.arange(height - self._horizon, dtype=np.float32)[:, None] + 0.5
        self._road_depth = np.minimum(self._focal * CAMERA_HEIGHT_M / below, SKY_M)
        sideways = (np.arange(width, dtype=np.float32) - width / 2) * self._road_depth / self._focal
        self._road_x = ((sideways + 14.25) * TEXELS_PER_M).clip(0, 32 * TEXELS_PER_M - 2)
        self._road = _road_texture(rng)

        sky = self._horizon, width
        altitude = np.linspace(1, 0, self._horizon)[:, None, None]
        blue = np.array([205, 222, 238]) - altitude * np.array([115, 75, 18])
        cloud = sum(sprites.grain(rng, sky, max(1, height // n)) * 4 / n for n in (4, 9, 22, 50))
        self._sky = (blue + (246 - blue) * np.clip(cloud * 0.5, 0, 1)[..., None]).astype(np.uint8)

        # Sprite, metres to the right, metres along the street, and its own speed.
        self._things = [
            (make(rng), side * (offset + rng.uniform(0, 1)) - 1.75, along + rng.uniform(0, 5), 0.0)
            for make, offset, gap in ((sprites.tree, 7.5, 24), (sprites.house, 17, 18))
            for side in (-1, 1)
            for along in range(0, int(LOOP_M), gap)
        ]
        self._things += [(sprites.traffic_light(rng), 3.0, along, 0.0) for along in (45, 100, 160)]
        self._things += [
            (sprites.car(rng, (36, 70, 140)), 0.1, 21, SPEED_M_S + 0.4),
            (sprites.car(rng, (205, 208, 212)), -3.5, 11, SPEED_M_S + 2.0),
            (sprites.car(rng, (160, 36, 32)), -3.5, 34, SPEED_M_S + 2.0),
        ]

    def view(self, seconds: float) -> View:
        """The street in daylight."""
        travelled = SPEED_M_S * float(seconds)
        along = ((self._road_depth + travelled) * TEXELS_PER_M) % (len(self._road) - 1)
        road = cv2.remap(self._road, self._road_x, np.tile(along, self._shape[1]), cv2.INTER_LINEAR)
        view = View(
            np.vstack([self._sky, road]),
            np.full(self._shape, SKY_M, np.float32),
            np.zeros(self._shape, np.uint8),
        )
        view.depth[self._horizon :] = self._road_depth
        placed = [
            ((start + speed * seconds - travelled) % LOOP_M, right, sprite)
            for sprite, right, start, speed in self._things
        ]
        for distance, right, sprite in sorted(placed, key=lambda thing: -thing[0]):
            if distance > 2:
                self._paste(view, sprite, right, distance)
        return view

    def frame(self, seconds: float, fog: float = 0.0, dusk: float = 0.0) -> Frame:
        rgb, depth, lamps = self.view(seconds)
        if dusk:
            dimmed = cv2.transform(rgb, np.diag(1 - dusk * np.array([0.78, 0.73, 0.7])))
            sky = cv2.transform(rgb, np.eye(3) * (1 - dusk) + dusk * np.array([[0.2], [0.23], [0.25]]))
            cv2.copyTo(sky, (depth == SKY_M).view(np.uint8), dimmed)
            rgb = cv2.copyTo(rgb, lamps, dimmed)
        if fog:
            through = cv2.exp(depth * float(-0.05 * fog**2)) * np.float32(1 - 0.2 * fog)
            airlight = cv2.merge([np.full(self._shape, level, np.uint8) for level in (188, 191, 195)])
            rgb = cv2.blendLinear(rgb, airlight, through, 1 - through)
        return Frame(rgb, bgr=False)

    def _paste(self, view: View, sprite: sprites.Sprite, right: float, distance: float) -> None:
        height, width = self._shape
        per_metre = self._focal / distance
        tall = sprite.height_m * per_metre
        wide = tall * sprite.rgba.shape[1] / sprite.rgba.shape[0]
        left = width / 2 + right * per_metre - wide / 2
        top = self._horizon + CAMERA_HEIGHT_M * per_metre - tall
        x0, x1 = max(0, int(left)), min(width, math.ceil(left + wide))
        y0, y1 = max(0, int(top)), min(height, math.ceil(top + tall))
        if x0 >= x1 or y0 >= y1:
            return
        source = sprite.rgba
        while len(source) > 2 * tall and min(source.shape[:2]) > 3:  # Or far windows would shimmer.
            source = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        place = np.array([[wide / source.shape[1], 0, left - x0], [0, tall / len(source), top - y0]])
        patch = cv2.warpAffine(source, place, (x1 - x0, y1 - y0))
        alpha, box = cv2.extractChannel(patch, 3), np.s_[y0:y1, x0:x1]
        solid = alpha > 200
        cv2.copyTo(cv2.cvtColor(patch, cv2.COLOR_RGBA2RGB), solid.view(np.uint8), view.rgb[box])
        np.copyto(view.depth[box], distance, where=solid)
        np.copyto(view.lamps[box], alpha == sprites.LAMP, where=solid)


def _road_texture(rng: np.random.Generator) -> Array:
    """Two lanes, pavements and grass: 32 m across and 36 m along."""
    shape = 36 * TEXELS_PER_M + 1, 32 * TEXELS_PER_M
    across = np.abs(np.arange(shape[1]) / TEXELS_PER_M - 12.5)
    texture = np.empty((*shape, 3), np.float32)
    bands = [
        (99, (92, 118, 60)),
        (6.5, (168, 162, 152)),
        (4.1, (70, 70, 70)),
        (3.9, (104, 104, 108)),
        (3.62, (230, 230, 225)),
        (3.48, (104, 104, 108)),
    ]
    for reach, colour in bands:
        texture[:, across < reach] = colour
    dashes = np.arange(shape[0]) % (9 * TEXELS_PER_M) < 3 * TEXELS_PER_M
    texture[np.ix_(dashes, across < 0.08)] = 235
    wear = 0.035 * (sprites.grain(rng, shape, 1) + sprites.grain(rng, shape, 24))
    return (texture * (1 + wear[..., None])).clip(0, 255).astype(np.uint8)
