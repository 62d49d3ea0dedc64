"""Takes a model's sharpening back where the lens is soiled. The model itself cannot tell water from the scene."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.curves import LUMA, MAX_LIFT, UPWARD_REACH
from weather_i2i_ros.inference.fields import reduce
from weather_i2i_ros.inference.fused_loop import READ_ONLY_ROWS, TAPS, compiled, in_bands, taps, widen
from weather_i2i_ros.inference.translator import Translator

_F = np.float32
_SHAPE, _SURROUND = (36, 64), 3.0  # The grid of the broad move, and the sigma in its cells of the blur that makes it.
_DOWNWARD_REACH = 0.8


def sharpens(translator: Translator) -> bool:
    """Other kinds of model, and the baselines, are served as they are."""
    return translator.model.card.kind == "curves"


def unsharpen(original: Frame, translated: Frame, shares: Array) -> None:
    """Changes `translated` in place. Where `shares` is 1, it is `original` moved only as its surroundings' luma is.

    So a drop keeps its own contrast and hue, and leaves no blotch in a frame that has become darker or lighter.
    """
    height, width = original.shape
    moves = reduce(translated.pixels, _SHAPE).astype(_F) - reduce(original.pixels, _SHAPE)
    broad = cv2.GaussianBlur(moves @ np.array(LUMA[::-1] if original.bgr else LUMA, _F), (0, 0), _SURROUND)
    planes = np.stack([cv2.resize(shares.astype(_F), _SHAPE[::-1]), broad])
    source, result = (np.ascontiguousarray(frame.pixels).reshape(height, -1) for frame in (original, translated))
    (rows, row_weights), columns = taps(_SHAPE[0], height), taps(_SHAPE[1], width)

    def band(part: slice) -> None:
        _unsharpen(source[part], planes, rows[part], row_weights[part], *columns, result[part])

    in_bands(band, height, width)


@compiled(f"void({READ_ONLY_ROWS}, float32[:, :, ::1], {TAPS}, {TAPS}, uint8[:, ::1])")
def _unsharpen(
    source: Array, planes: Array, rows: Array, row_weights: Array, columns: Array, column_weights: Array, result: Array
) -> None:
    width = len(columns)
    wide, held = np.empty((2, 2, width), _F), np.full(2, -1)
    for y in range(len(rows)):
        odd = widen(planes, rows[y], row_weights[y], columns, column_weights, wide, held)
        even, pixels, out = _F(1) - odd, source[y], result[y]
        for x in range(width):
            a, b, c = _F(pixels[3 * x]), _F(pixels[3 * x + 1]), _F(pixels[3 * x + 2])
            sharp_a, sharp_b, sharp_c = _F(out[3 * x]), _F(out[3 * x + 1]), _F(out[3 * x + 2])
            share, move = even * wide[0, 0, x] + odd * wide[1, 0, x], even * wide[0, 1, x] + odd * wide[1, 1, x]
            high = max(a, b, c)
            move = min(move, _F(UPWARD_REACH) * (_F(255) - high), _F(MAX_LIFT) * high)
            move = max(move, -_F(_DOWNWARD_REACH) * min(a, b, c))
            out[3 * x] = np.uint8(np.int32(sharp_a + share * (a + move - sharp_a) + _F(0.5)))
            out[3 * x + 1] = np.uint8(np.int32(sharp_b + share * (b + move - sharp_b) + _F(0.5)))
            out[3 * x + 2] = np.uint8(np.int32(sharp_c + share * (c + move - sharp_c) + _F(0.5)))
