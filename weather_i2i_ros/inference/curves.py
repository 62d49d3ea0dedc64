"""The frame pass of a model of kind `curves`, on the CPU. `curves_torch` is the same in PyTorch."""

import numpy as np

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fused_loop import MIN_ROOM, READ_ONLY_ROWS, TAPS, compiled, in_bands, taps, widen

# The planes of a network's `curves`, in order.
PIVOT, LIFT, SLOPE, CONTRAST, FALL_OFF, SATURATION, SKY = range(7)
PLANES = 7
LUMA = 0.299, 0.587, 0.114
UPWARD_REACH = 0.36
"""The most of its way to white that a pixel may go, but for the sky. What is left is the contrast of a lit sign."""
MAX_LIFT = 4.0
"""The most that a pixel may rise, as a multiple of its own level. Black stays black."""

_F = np.float32
# With 16-bit weights no sum is rounded, so RGB and BGR give the very same result.
_EXACT_LUMA = [round(weight * 65536) / 65536 for weight in LUMA]
_UNITS = np.array([255, 255, 1, 1, 1 / 255**2, 1, 1], _F)[:, None, None]  # From a full scale of 1 to 8-bit levels.


def apply_curves(pixels: Array, bgr: bool, curves: Array, reach: float, strength: float = 1.0) -> Array:
    """New H×W×3 uint8 pixels, each under the tone curve of its own place.

    `curves` is (7, h, w) at any size, with full scale at 1. A luma that is `d` above the pivot moves by

        lift + slope·d + contrast·d / sqrt(1 + fall_off·d²)

    and each channel's distance from luma grows by the share `saturation`. So faint differences gain most, as
    under CLAHE, and no pixel changes its hue. A pixel stops, in all channels at once, when one has gone `reach`
    of its way to black, or as far up as `UPWARD_REACH` and `MAX_LIFT` allow. Where `sky` is 1, it may go `reach`
    of its way to white too: a segmenter takes a dim sky for a building.
    """
    height, width = pixels.shape[:2]
    planes = np.ascontiguousarray(curves * _UNITS, _F)
    source, result = np.ascontiguousarray(pixels).reshape(height, -1), np.empty((height, 3 * width), np.uint8)
    (rows, row_weights), columns = taps(planes.shape[1], height), taps(planes.shape[2], width)
    luma = _EXACT_LUMA[::-1] if bgr else _EXACT_LUMA

    def band(part: slice) -> None:
        _apply(source[part], planes, rows[part], row_weights[part], *columns, *luma, reach, strength, result[part])

    in_bands(band, height, width)
    return result.reshape(height, width, 3)


@compiled(f"void({READ_ONLY_ROWS}, float32[:, :, ::1], {TAPS}, {TAPS}, {'float32, ' * 5}uint8[:, ::1])")
def _apply(
    source: Array,
    planes: Array,
    rows: Array,
    row_weights: Array,
    columns: Array,
    column_weights: Array,
    luma_a: np.float32,
    luma_b: np.float32,
    luma_c: np.float32,
    reach: np.float32,
    strength: np.float32,
    result: Array,
) -> None:
    width, sky_reach = len(columns), reach - _F(UPWARD_REACH)
    wide, held = np.empty((2, PLANES, width), _F), np.full(2, -1)
    first, second, third, gains, biases = [np.empty(width, _F) for _ in range(5)]
    for y in range(len(rows)):
        odd = widen(planes, rows[y], row_weights[y], columns, column_weights, wide, held)
        even, pixels, out = _F(1) - odd, source[y], result[y]
        # Unpacking, arithmetic and packing are a loop each. As one, they take a sixth longer with AVX2.
        for x in range(width):
            first[x], second[x], third[x] = _F(pixels[3 * x]), _F(pixels[3 * x + 1]), _F(pixels[3 * x + 2])
        for x in range(width):
            a, b, c = first[x], second[x], third[x]
            pivot = even * wide[0, PIVOT, x] + odd * wide[1, PIVOT, x]
            lift = even * wide[0, LIFT, x] + odd * wide[1, LIFT, x]
            slope = even * wide[0, SLOPE, x] + odd * wide[1, SLOPE, x]
            contrast = even * wide[0, CONTRAST, x] + odd * wide[1, CONTRAST, x]
            fall_off = even * wide[0, FALL_OFF, x] + odd * wide[1, FALL_OFF, x]
            saturation = even * wide[0, SATURATION, x] + odd * wide[1, SATURATION, x]
            sky = even * wide[0, SKY, x] + odd * wide[1, SKY, x]
            luma = luma_a * a + luma_b * b + luma_c * c
            d = luma - pivot
            # A channel at level v moves by `common + saturation·v`, so the highest and lowest decide the stop.
            common = lift + d * (slope + contrast / np.sqrt(_F(1) + fall_off * d * d)) - saturation * luma
            high, low = max(a, b, c), min(a, b, c)
            headroom = min((_F(UPWARD_REACH) + sky * sky_reach) * (_F(255) - high), _F(MAX_LIFT) * high) + _F(MIN_ROOM)
            footroom = reach * low + _F(MIN_ROOM)
            # Both ratios of a move to its room, over one denominator: divisions are what this loop waits for.
            up, down = (common + saturation * high) * footroom, -(common + saturation * low) * headroom
            room = headroom * footroom
            share = strength * room / max(up, down, room)
            gains[x], biases[x] = _F(1) + share * saturation, share * common + _F(0.5)
        for x in range(width):
            a, b, c, gain, bias = first[x], second[x], third[x], gains[x], biases[x]
            out[3 * x] = np.uint8(np.int32(gain * a + bias))
            out[3 * x + 1] = np.uint8(np.int32(gain * b + bias))
            out[3 * x + 2] = np.uint8(np.int32(gain * c + bias))
