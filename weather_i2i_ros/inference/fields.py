"""Reducing a frame, and the frame pass of gain and bias fields, on the CPU. `fields_torch` is the same in PyTorch."""

import cv2
import numpy as np

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fused_loop import MIN_ROOM, READ_ONLY_ROWS, TAPS, compiled, in_bands, taps, widen

_F = np.float32


def reduce(pixels: Array, shape: tuple[int, int]) -> Array:
    """`pixels` at the network's size.

    Bilinear to twice that size and then a 2×2 mean: this reads 16 pixels for each result at a cost
    that does not grow with the frame, and TensorRT, which cannot antialias, can do the same.
    """
    height, width = shape
    double = cv2.resize(pixels, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)


def apply_fields(pixels: Array, gain: Array, bias: Array, reach: float = 1.0, strength: float = 1.0) -> Array:
    """New H×W×3 uint8 pixels, moved towards `gain·pixels + bias`.

    The fields are (3, h, w) of any size, and a bias of 1 is full scale. A pixel stops, in all
    channels at once, when one has gone `reach` of its way to black or white. So nothing clips, a
    lamp keeps its hue, and `1 − reach` of a grey edge's contrast is left at the very ends of the range.
    """
    height, width = pixels.shape[:2]
    fields = np.ascontiguousarray(np.concatenate([gain - 1, 255 * bias]), _F)
    source, result = np.ascontiguousarray(pixels).reshape(height, -1), np.empty((height, 3 * width), np.uint8)
    rows, columns = taps(fields.shape[1], height), taps(fields.shape[2], width)

    def band(part: slice) -> None:
        _apply(source[part], fields, rows[0][part], rows[1][part], *columns, reach, strength, result[part])

    in_bands(band, height, width)
    return result.reshape(height, width, 3)


@compiled(f"void({READ_ONLY_ROWS}, float32[:, :, ::1], {TAPS}, {TAPS}, float32, float32, uint8[:, ::1])")
def _apply(
    source: Array,
    fields: Array,
    rows: Array,
    row_weights: Array,
    columns: Array,
    column_weights: Array,
    reach: np.float32,
    strength: np.float32,
    result: Array,
) -> None:
    width = len(columns)
    wide, held = np.empty((2, 6, width), _F), np.full(2, -1)  # Three planes of gain, then three of bias.
    for y in range(len(rows)):
        odd = widen(fields, rows[y], row_weights[y], columns, column_weights, wide, held)
        even, pixels, out = _F(1) - odd, source[y], result[y]
        for x in range(width):
            a, b, c = _F(pixels[3 * x]), _F(pixels[3 * x + 1]), _F(pixels[3 * x + 2])
            move_a = even * (wide[0, 0, x] * a + wide[0, 3, x]) + odd * (wide[1, 0, x] * a + wide[1, 3, x])
            move_b = even * (wide[0, 1, x] * b + wide[0, 4, x]) + odd * (wide[1, 1, x] * b + wide[1, 4, x])
            move_c = even * (wide[0, 2, x] * c + wide[0, 5, x]) + odd * (wide[1, 2, x] * c + wide[1, 5, x])
            used = max(
                abs(move_a) / (_F(255 + MIN_ROOM) - a if move_a > 0 else a + _F(MIN_ROOM)),
                abs(move_b) / (_F(255 + MIN_ROOM) - b if move_b > 0 else b + _F(MIN_ROOM)),
                abs(move_c) / (_F(255 + MIN_ROOM) - c if move_c > 0 else c + _F(MIN_ROOM)),
            )
            share = strength * reach / max(used, reach)
            out[3 * x] = np.uint8(np.int32(a + share * move_a + _F(0.5)))
            out[3 * x + 1] = np.uint8(np.int32(b + share * move_b + _F(0.5)))
            out[3 * x + 2] = np.uint8(np.int32(c + share * move_c + _F(0.5)))
