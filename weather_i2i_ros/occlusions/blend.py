"""A cover laid over a frame: in PyTorch, and as one fused loop on 8-bit pixels. A test holds the two together.

A lamp's hidden light makes up for what the cover takes from it, and never for more. So lamps stay lit
until the cover is thick, and a faint cover changes the frame only faintly.
"""

import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.images.frame import Array, Frame
from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.inference.fused_loop import READ_ONLY_ROWS, TAPS, compiled, in_bands, taps, widen
from weather_i2i_ros.occlusions.cover import Cover
from weather_i2i_ros.occlusions.light import CLIPPING, Lamps, clipped

_F = np.float32
_CLIP_FROM, _CLIP_SLOPE = 255 * CLIPPING[0], 1 / (255 * (CLIPPING[1] - CLIPPING[0]))
_DARKEST = 1e-6  # A square root's gradient is infinite at 0.


def blend(image: Tensor, cover: Cover, linear: bool, lamps: Lamps | None = None) -> tuple[Tensor, Tensor]:
    """(3, H, W) levels from 0 to 1 behind the cover, and its (1, H, W) opacity."""
    opacity, layer = (resize(part[None], image.shape[1:])[0] for part in (cover.opacity, cover.layer))
    if not linear:
        return torch.lerp(image, layer, opacity), opacity
    particles = torch.zeros_like(opacity) if cover.particles is None else cover.particles.to(image) / 255
    added = opacity * (1 - particles) + particles * cover.particle_brightness
    through = (1 - opacity) * (1 - particles)
    kept = (through * (1 + lamps.gain * clipped(image))).clamp(max=1) if lamps else through
    return (kept * image.square() + added * layer).clamp(_DARKEST, 1).sqrt(), 1 - through


def blend_frame(frame: Frame, cover: Cover, linear: bool, lamps: Lamps | None = None) -> tuple[Frame, Array]:
    """A new frame, and H×W uint8 opacity that is 0 only where the frame is untouched."""
    height, width = frame.shape
    layer = cover.layer.flip(0) if frame.bgr else cover.layer
    planes = [np.ascontiguousarray(part.numpy(), _F) for part in (cover.opacity, layer)]
    source = np.ascontiguousarray(frame.pixels).reshape(height, -1)
    result, opacity = np.empty((height, 3 * width), np.uint8), np.empty((height, width), np.uint8)
    gain = float(lamps.gain) if lamps else 0.0

    def band(part: slice) -> None:
        resized: list[Array] = []
        for plane in planes:
            rows, row_weights = taps(plane.shape[1], height)
            resized += [plane, rows[part], row_weights[part], *taps(plane.shape[2], width)]
        particles = np.zeros((1, width), np.uint8) if cover.particles is None else cover.particles.numpy()[part]
        _blend(source[part], *resized, particles, cover.particle_brightness, linear, gain, result[part], opacity[part])

    in_bands(band, height, width)
    return Frame(result.reshape(height, width, 3), frame.bgr), opacity


_RESIZED, _BYTES = f"float32[:, :, ::1], {TAPS}, {TAPS}", "uint8[:, ::1]"


@compiled(f"void({READ_ONLY_ROWS}, {_RESIZED}, {_RESIZED}, {_BYTES}, float32, boolean, float32, {_BYTES}, {_BYTES})")
def _blend(
    source: Array,
    opacity: Array,
    opacity_rows: Array,
    opacity_row_weights: Array,
    opacity_columns: Array,
    opacity_column_weights: Array,
    layer: Array,
    rows: Array,
    row_weights: Array,
    columns: Array,
    column_weights: Array,
    particles: Array,
    particle_brightness: np.float32,
    linear: bool,
    gain: np.float32,
    result: Array,
    hidden: Array,
) -> None:
    width, one, white = len(columns), _F(1), _F(255**2 if linear else 255)
    wide, held = np.empty((2, 3, width), _F), np.full(2, -1)
    wide_opacity, held_opacity = np.empty((2, 1, width), _F), np.full(2, -1)
    through, added = np.empty(width, _F), np.empty(width, _F)
    for y in range(len(rows)):
        row, odd = opacity_rows[y], opacity_row_weights[y]
        if opacity.shape[2] == width:
            first, second = opacity[0, row], opacity[0, min(row + 1, opacity.shape[1] - 1)]
        else:
            odd = widen(opacity, row, odd, opacity_columns, opacity_column_weights, wide_opacity, held_opacity)
            first, second = wide_opacity[0, 0], wide_opacity[1, 0]
        specks, shown = particles[min(y, len(particles) - 1)], hidden[y]
        for x in range(width):
            share, speck = min(first[x] + odd * (second[x] - first[x]), one), _F(specks[x]) * _F(1 / 255)
            left = (one - share) * (one - speck)
            level = np.int32((one - left) * _F(255) + _F(0.99))  # Rounded up: even a faint light shows on black.
            shown[x], through[x] = np.uint8(level), left
            added[x] = white * (share * (one - speck) + speck * particle_brightness) if level else _F(0)

        odd = widen(layer, rows[y], row_weights[y], columns, column_weights, wide, held)
        even, pixels, out = one - odd, source[y], result[y]
        for x in range(width):
            a, b, c = _F(pixels[3 * x]), _F(pixels[3 * x + 1]), _F(pixels[3 * x + 2])
            lamp = min(max((max(a, b, c) - _F(_CLIP_FROM)) * _F(_CLIP_SLOPE), _F(0)), one)
            kept = min(through[x] * (one + gain * lamp * lamp), one)
            a = kept * (a * a if linear else a) + added[x] * (even * wide[0, 0, x] + odd * wide[1, 0, x])
            b = kept * (b * b if linear else b) + added[x] * (even * wide[0, 1, x] + odd * wide[1, 1, x])
            c = kept * (c * c if linear else c) + added[x] * (even * wide[0, 2, x] + odd * wide[1, 2, x])
            if linear:
                a, b, c = np.sqrt(abs(a)), np.sqrt(abs(b)), np.sqrt(abs(c))
            out[3 * x] = np.uint8(np.int32(min(a, _F(255)) + _F(0.5)))
            out[3 * x + 1] = np.uint8(np.int32(min(b, _F(255)) + _F(0.5)))
            out[3 * x + 2] = np.uint8(np.int32(min(c, _F(255)) + _F(0.5)))
