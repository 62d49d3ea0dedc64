"""The packaged generator: a small network that predicts a local tone curve for each cell of the frame."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks import curve_stream
from offline_training.networks.curve_stream import CONDITIONS, CONTEXT
from offline_training.networks.generator import Generator, at_working_size
from weather_i2i_ros.inference.curves_torch import apply_curves, curve_moves, luma_of
from weather_i2i_ros.inference.fields_torch import resize

CELL = 4  # Pixels of the working size to one curve.
WIDTHS = FINE, FEATURES, COARSE = 16, 32, 48  # Of the encoder's levels. Multiples of 16 fill the CPU's vector units.
CELL_INPUTS, STATISTICS = 8, 6  # What `_encode` makes of a cell, and what the other two methods say of an area.
LEAK = 0.1
MAX_CONTRAST = 6.0  # The most that a curve adds to the slope at its pivot.
MAX_DETAIL = 1.5  # The most that it adds to the slope for all differences inside a cell.
MIN_SLOPE = -0.35  # Whatever the difference, this much less than all of its contrast is left.
KNEES = 0.02, 0.4  # The range of the difference at which the added contrast starts to fall off.
SATURATIONS = -0.3, 2.5
SURE_SKY = -0.5, 1.0  # The logits from which a cell starts to count as sky, and does in full.
MAX_DEEPENING = 0.02  # The most that saturation adds to the scene's colour cast. More would show as coloured halos.
MIN_DEVIATION = 0.004  # About one level. It keeps logarithms and ratios finite on flat frames.
MIN_SCENE = 1e-3  # The weight of what is not the scene, so that a frame with no scene still has a mean.


class View(NamedTuple):
    """What the encoder makes of a frame."""

    cells: Tensor
    """(N, 3, h, w) mean colours."""
    features: Tensor
    """(N, FEATURES, h/2, w/2)."""
    scene_logit: Tensor
    """(N, 1, h/2, w/2): that this is the scene, and not a border, a dashboard or a wiper."""
    scene: Tensor
    """The same as weights."""
    context: Tensor
    """(N, CONTEXT), of the scene alone."""
    cast: Tensor
    """(N, 1, 1, 1): how far the scene's mean colour is from grey."""


class Prediction(NamedTuple):
    curves: Tensor
    """(N, 7, h, w), before the gate."""
    adverse: Tensor
    """(N, 1) logit that the frame needs correcting."""
    scene_logit: Tensor
    sky_logit: Tensor
    """(N, 1, h/2, w/2): that this is a dim sky, with no lit sign in it."""
    condition_logits: Tensor
    """(N, 4), for `CONDITIONS`."""


class Look(NamedTuple):
    """The head's maps, one channel each, before they are bounded."""

    nearness: Tensor
    """Whether the pivot is the mean of what is near, or of a wider area."""
    shift: Tensor
    """Moves the pivot, in local deviations."""
    lift: Tensor
    slope: Tensor
    contrast: Tensor
    knee: Tensor
    saturation: Tensor
    detail: Tensor


def _conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return nn.Sequential(conv, nn.LeakyReLU(LEAK))


def _scene_mean(planes: Tensor, scene: Tensor) -> Tensor:
    return (planes * scene).mean((2, 3)) / scene.mean((2, 3))


def _blur(planes: Tensor, side: int) -> Tensor:
    for _ in range(2):
        planes = functional.avg_pool2d(planes, side, 1, side // 2)
    return planes


def _log_level(level: Tensor) -> Tensor:
    """A level or a deviation from 0 to 1, as a network input from about −1.5 to 1.5."""
    return torch.log(level + MIN_DEVIATION) / 2 + 1.4


def _between(logit: Tensor, low: float, high: float) -> Tensor:
    """A value in a range about 0, which is 0 for a logit of 0."""
    return low + (high - low) * torch.sigmoid(logit + math.log(-low / high))


class CurveGenerator(Generator):
    """Every statistic is weighted by a learned mask of the scene, so that nothing else decides the correction.

    The layers may be FP16; statistics stay FP32. There are no norm layers, so training and serving agree.
    """

    kind = "curves"
    state_size = curve_stream.STATE_SIZE
    feature_widths = 3, *WIDTHS

    def __init__(self) -> None:
        super().__init__()
        self.stem = _conv(CELL_INPUTS, FINE)
        self.middle = _conv(FINE, FEATURES, stride=2)
        self.coarse = nn.Sequential(_conv(FEATURES, COARSE, stride=2), _conv(COARSE, COARSE))
        self.lateral = nn.Conv2d(COARSE, FEATURES, 1)
        self.scene = nn.Conv2d(FEATURES, 1, 1)
        pooled = nn.Linear(COARSE + FEATURES + STATISTICS, 3 * CONTEXT)
        self.summary = nn.Sequential(pooled, nn.LeakyReLU(LEAK), nn.Linear(3 * CONTEXT, CONTEXT), nn.LeakyReLU(LEAK))
        self.gate = nn.Linear(CONTEXT, 1)
        self.condition = nn.Linear(CONTEXT, len(CONDITIONS))
        self.from_features = nn.Conv2d(FEATURES, FEATURES, 1)
        self.from_statistics = nn.Conv2d(STATISTICS, FEATURES, 1)
        self.from_context = nn.Linear(CONTEXT, FEATURES)
        last = nn.Conv2d(FEATURES, len(Look._fields), 1)
        self.head = nn.Sequential(nn.LeakyReLU(LEAK), _conv(FEATURES, FEATURES, kernel=1), last)
        self.sky = nn.Sequential(nn.LeakyReLU(LEAK), _conv(FEATURES, FINE), nn.Conv2d(FINE, 1, 1))
        for parameter in (*self.from_features.parameters(), *last.parameters()):
            nn.init.zeros_(parameter)

    @property
    def _precision(self) -> torch.dtype:
        return self.gate.weight.dtype

    def _encode(self, image: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The cells' mean colours, and the encoder's three levels."""
        cells, luma = functional.avg_pool2d(image, CELL), luma_of(image)
        level, halved = luma_of(cells), functional.avg_pool2d(luma, 2)
        energy, halved_energy = functional.avg_pool2d(luma * luma, CELL), functional.avg_pool2d(halved * halved, 2)
        # A cell's variance in two bands. The floor hides the rounding of the 8-bit frame.
        variances = torch.cat([energy - halved_energy, halved_energy - level * level], 1)
        textures = (variances.clamp(min=0) + MIN_DEVIATION**2).sqrt()
        chroma = cells - level
        row = torch.linspace(-1, 1, level.shape[2], device=image.device)[:, None].expand_as(level)
        inputs = torch.cat([4 * level - 2, 10 * chroma, _log_level(torch.cat([level, textures], 1)), row], 1)
        levels = [self.stem(inputs.to(self._precision))]
        for stage in (self.middle, self.coarse):
            levels.append(stage(levels[-1]))
        return cells, levels

    def features(self, image: Tensor) -> list[Tensor]:
        return [image * 2 - 1, *self._encode(image)[1]]

    def _view(self, image: Tensor) -> View:
        cells, (_, middle, coarse) = self._encode(image)
        features = middle + resize(self.lateral(coarse), middle.shape[2:])
        scene_logit = self.scene(features).float()
        scene = torch.sigmoid(scene_logit).detach() + MIN_SCENE
        colours = functional.avg_pool2d(cells, 2)
        colour, level = _scene_mean(colours, scene), luma_of(colours)
        mean = _scene_mean(level, scene)
        deviation = _scene_mean((level - mean[..., None, None]).abs(), scene)
        statistics = torch.cat([4 * mean - 2, 10 * (colour - mean), _log_level(torch.cat([mean, deviation], 1))], 1)
        pooled = _scene_mean(coarse.float(), functional.avg_pool2d(scene, 2)), _scene_mean(middle.float(), scene)
        context = self.summary(torch.cat([*pooled, statistics], 1).to(self._precision)).float()
        cast = (colour - mean).abs().amax(1)[:, None, None, None]
        return View(cells, features, scene_logit, scene, context, cast)

    def _curves(self, view: View, context: Tensor) -> tuple[Tensor, Tensor]:
        """The curves, and the logit behind their last plane."""
        level = luma_of(view.cells)
        moments = functional.avg_pool2d(torch.cat([level, level * level], 1), 2)
        near = _blur(torch.cat([view.scene, view.scene * moments], 1), 3)
        weights, sums, squares = torch.stack([near, _blur(near, 5)], 2).unbind(1)
        means = sums / weights  # Near, and about as far as one of CLAHE's tiles reaches.
        deviations = ((squares / weights - means * means).clamp(min=0) + MIN_DEVIATION**2).sqrt()
        statistics = torch.cat([4 * means - 2, _log_level(torch.cat([means, deviations], 1))], 1)
        hidden = self.from_features(view.features) + self.from_statistics(statistics.to(self._precision))
        hidden = hidden + self.from_context(context.to(self._precision))[..., None, None]
        logits, strength = self._look(view, hidden, context)
        look, sky_logit = Look(*logits.chunk(len(Look._fields), 1)), self.sky(hidden).float()

        (near_mean, far_mean), (_, far_deviation) = means.chunk(2, 1), deviations.chunk(2, 1)
        knee = KNEES[0] * torch.exp(torch.sigmoid(look.knee) * math.log(KNEES[1] / KNEES[0]))
        saturation = strength * _between(look.saturation, *SATURATIONS)
        planes = [
            far_mean + torch.sigmoid(look.nearness) * (near_mean - far_mean) + look.shift * far_deviation / 2,
            strength * look.lift / 4,
            strength * _between(look.slope, MIN_SLOPE, MAX_DETAIL),
            strength * MAX_CONTRAST * torch.sigmoid(look.contrast - 2),
            1 / (knee * knee),
            saturation / (1 + (saturation * view.cast / MAX_DEEPENING) ** 2).sqrt(),
            strength * MAX_DETAIL * torch.sigmoid(look.detail - 3),
            curve_stream.ramp(sky_logit.detach(), *SURE_SKY),  # No teacher may buy brightness with a sign's contrast.
        ]
        full = resize(torch.cat(planes, 1), level.shape[2:])
        pivot, lift, slope, contrast, fall_off, saturation, detail, sky = full.chunk(len(planes), 1)
        # Detail is a slope about the cell's own level, where the others are about the pivot.
        lift, slope = lift - detail * (level - pivot), slope + detail
        return torch.cat([pivot, lift, slope, contrast, fall_off, saturation, sky], 1), sky_logit

    def _look(self, view: View, hidden: Tensor, context: Tensor) -> tuple[Tensor, Tensor | float]:
        """`Look`'s maps, and a factor on the whole correction."""
        return self.head(hidden).float(), 1.0

    def _adverse(self, context: Tensor) -> Tensor:
        return self.gate(context.to(self._precision)).float()

    def _condition_logits(self, context: Tensor) -> Tensor:
        return self.condition(context.to(self._precision)).float()

    def predict(self, image: Tensor) -> Prediction:
        """For stills: (N, 3, H, W) RGB from 0 to 1, at the working size."""
        view = self._view(image)
        (curves, sky_logit), adverse = self._curves(view, view.context), self._adverse(view.context)
        return Prediction(curves, adverse, view.scene_logit, sky_logit, self._condition_logits(view.context))

    def translate(self, frames: Tensor, shape: tuple[int, int], reach: float, crop: Any = ...) -> tuple[Tensor, Tensor]:
        curves, adverse, *_ = self.predict(at_working_size(frames, shape))
        return apply_curves(frames, curves, reach, crop), adverse

    def forward(self, image: Tensor, state: Tensor, keep: Tensor) -> tuple[Tensor, ...]:
        """What is served: the curves, the amount of their move to apply, and the next state."""
        view, before = self._view(image), curve_stream.State.unpacked(state)
        level = luma_of(view.cells)
        pace = curve_stream.Pace.of(level, before, keep)
        context = pace.smoothed(view.context, before.context)
        curves, _ = self._curves(view, context)
        moved = luma_of(curve_moves(view.cells, curves, reach=1.0))
        light, lift = _scene_mean(functional.avg_pool2d(torch.cat([level, moved], 1), 2), view.scene).chunk(2, 1)
        condition, adverse = self._condition_logits(context).softmax(1), self._adverse(context)
        after = curve_stream.advance(before, pace, curve_stream.Seen(context, condition, adverse, light, lift))
        return curves, after.amount * curve_stream.not_blank(level), after.packed()
