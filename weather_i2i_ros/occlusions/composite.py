"""Thin occluders with known transparency, randomly shifted: a fence, a watermark or a picture."""

import math
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor

from weather_i2i_ros.errors import FrameError, SettingError
from weather_i2i_ros.images.frame import Array, check_size
from weather_i2i_ros.occlusions.blur import REFERENCE_WIDTH
from weather_i2i_ros.occlusions.cover import Cover, Occluder, View, colour_of
from weather_i2i_ros.settings import require, require_within

MAX_TEXT = 200
_LAYER_WIDTH = 960  # A picture's colours are kept at this width; its outline at the frame's.


@dataclass(frozen=True)
class Composite(Occluder):
    BY_SEVERITY: ClassVar = {
        "alpha": (0, 0.6, 0.75, 0.9, 1, 1),
        "spacing": (64, 64, 52, 42, 33, 25),
        "thickness": (1, 1, 1.5, 2, 2.8, 3.6),
    }

    alpha: float = 0.9
    spacing: float = 42.0
    thickness: float = 2.0
    colour: list[float] = field(default_factory=lambda: [0.7, 0.71, 0.72])
    text: str = ""
    font: str = ""
    picture: str = ""
    scale: float = 0.5

    def __post_init__(self) -> None:
        require_within(self, alpha=(0, 1), spacing=(4, 512), thickness=(0.1, 64), colour=(0, 1), scale=(0.01, 2))
        require(len(self.colour) == 3, "colour needs red, green and blue")
        require(not (self.text and self.picture), "give text or picture, not both")
        require(len(self.text) <= MAX_TEXT, f"text may have {MAX_TEXT} characters at most")
        require(bool(self.font) or self.text.isascii(), "the built-in font has only ASCII; set font to a .ttf file")
        _ = self._rgba if self.picture else self._lettering if self.text else None  # Fail now, not at the first frame.

    def lit(self, cover: Cover, scene: Tensor, view: View) -> Cover:
        return cover if self.text or self.picture else super().lit(cover, scene, view)

    def cover(self, scene: Tensor, view: View) -> Cover:
        shift = np.random.default_rng(view.key).random(2)
        layer = colour_of(self.colour, scene)
        if self.picture:
            rgba = self._picture_in_frame(view.shape, shift)
            opacity = scene.new_tensor(rgba[..., 3]) / 255
            scale = min(1.0, _LAYER_WIDTH / view.shape[1])
            size = math.ceil(view.shape[1] * scale), math.ceil(view.shape[0] * scale)
            small = scene.new_tensor(cv2.resize(rgba, size, interpolation=cv2.INTER_AREA)).permute(2, 0, 1)
            planes = torch.nn.functional.avg_pool2d(small, 3, 1, 1) * 1e-3 + small  # Colours reach just past the edge.
            layer = (planes[:3] / (planes[3:] + 1e-6)).clamp(max=1)
        elif self.text:
            opacity = scene.new_tensor(self._watermark(view.shape, shift)) / 255
        else:
            opacity = self._fence(view.shape, shift).to(scene)
        return Cover(self.alpha * opacity[None], layer)

    def _fence(self, shape: tuple[int, int], shift: Array) -> Tensor:
        """Chain link: two sets of diagonal wires."""
        height, width = shape
        period, wire = (size * width / REFERENCE_WIDTH for size in (self.spacing, self.thickness))
        along = torch.arange(height + width - 1) + torch.from_numpy(shift)[:, None].float() * period
        distance = (along % period - period / 2).abs() / math.sqrt(2)
        rising, falling = (wire / 2 + 0.5 - distance).clamp(0, min(1, wire)).unfold(1, width, 1)
        return torch.maximum(rising.contiguous(), falling.flip(0))

    def _watermark(self, shape: tuple[int, int], shift: Array) -> Array:
        """The text, repeated in staggered rows `spacing` apart."""
        scale = self.spacing * shape[1] / REFERENCE_WIDTH / len(self._lettering)
        size = max(1, round(self._lettering.shape[1] * scale)), max(1, round(len(self._lettering) * scale))
        line = cv2.resize(self._lettering, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        tile = np.vstack([line, np.roll(line, size[0] // 2, axis=1)])
        rows, columns = ((np.arange(n) + int(s * m)) % m for n, s, m in zip(shape, shift, tile.shape, strict=True))
        return np.asarray(tile[rows][:, columns])

    def _picture_in_frame(self, shape: tuple[int, int], shift: Array) -> Array:
        """Premultiplied RGBA at the frame's size: the picture inside the frame, or the frame inside it."""
        rgba, scale = self._rgba, self.scale * shape[1] / self._rgba.shape[1]
        if scale < 1:
            size = max(1, round(rgba.shape[1] * scale)), max(1, round(len(rgba) * scale))
            rgba, scale = cv2.resize(rgba, size, interpolation=cv2.INTER_AREA), 1.0
        top, left = np.rint((np.array(shape) - np.array(rgba.shape[:2]) * scale) * shift) + (scale - 1) / 2
        return cv2.warpAffine(rgba, np.array([[scale, 0, left], [0, scale, top]]), shape[::-1])

    @cached_property
    def _lettering(self) -> Array:
        try:
            font = ImageFont.truetype(self.font, 96) if self.font else ImageFont.load_default(96)
        except OSError as error:
            raise SettingError(f"cannot load the font {self.font}: {error}") from error
        text = " ".join(self.text.split())
        canvas = Image.new("L", (int(font.getlength(text)) + 120, 150))
        ImageDraw.Draw(canvas).text((60, 20), text, 255, font, stroke_width=2)
        return np.array(canvas)

    @cached_property
    def _rgba(self) -> Array:
        try:
            with Image.open(os.path.expanduser(self.picture)) as image:
                check_size(image.height, image.width)
                return np.array(ImageOps.exif_transpose(image).convert("RGBA").convert("RGBa"))
        except (OSError, FrameError, Image.DecompressionBombError) as error:
            raise SettingError(f"cannot read the picture {self.picture}: {error}") from error
