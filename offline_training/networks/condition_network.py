"""The first stages of an ImageNet network, frozen, with heads for the condition and the soiling."""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from weather_i2i_ros.conditions import CONDITIONS
from weather_i2i_ros.perception.pretrained import frozen, normalised

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
CELL = 16
"""The side of a cell of the soiling map, in pixels of the working size."""
FINE, COARSE, HIDDEN = 64, 96, 64  # Channels at strides 8 and 16, and in the heads.
BANDS = 3  # The sky, the street and the road are pooled apart.
DROPOUT = 0.1
GATE_LOGIT, GATE_SLOPE = 1.0, 2.0  # Half of the map passes when a soiled lens is e times as likely as a clean one.
LEVELS = 0.03, 0.07, 0.13, 0.22, 0.35, 0.5, 0.7, 0.9


def _folded(module: nn.Module) -> nn.Module:
    """With each of timm's batch norms folded into the convolution before it, so that training and serving agree."""
    children = list(module.named_children())
    for (before, convolution), (name, norm) in itertools.pairwise(children):
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(module, before, fuse_conv_bn_eval(convolution, norm))
            setattr(module, name, norm.act)
    for child in module.children():
        _folded(child)
    return module


class Features(NamedTuple):
    fine: Tensor
    """(N, FINE, H/8, W/8)."""
    coarse: Tensor
    """(N, COARSE, H/16, W/16)."""
    exposure: Tensor
    """(N, len(LEVELS), H/16, W/16): how much of each cell is brighter than each level, from −2 to 2."""


class Logits(NamedTuple):
    condition: Tensor
    """(N, len(CONDITIONS))."""
    cells: Tensor
    """(N, H/16, W/16): of the share of each cell that is soiled."""
    soiled: Tensor
    """(N,): of there being any soiling. It adds up many faint drops, where a cell sees only its own."""


class Backbone(nn.Module):
    """Frozen, since it then carries over better from rendered frames to real ones."""

    def __init__(self) -> None:
        super().__init__()
        network = frozen(BACKBONE)
        self.fine = _folded(nn.Sequential(network.conv_stem, network.bn1, *network.blocks[:2]))
        self.coarse = _folded(network.blocks[2])

    def forward(self, image: Tensor) -> Features:
        """(N, 3, H, W) RGB from 0 to 1."""
        fine = self.fine(normalised(image))
        # ImageNet taught the network to ignore exposure, which is most of what tells dusk from day.
        brightest = functional.avg_pool2d(image, 4).amax(1, keepdim=True)
        above = torch.sigmoid(40 * (brightest - image.new_tensor(LEVELS)[:, None, None]))
        return Features(fine, self.coarse(fine), 4 * functional.avg_pool2d(above, CELL // 4) - 2)


class _Standardised(nn.Module):
    """Takes each channel to the zero mean and unit deviation that it then has in `sample`."""

    mean: Tensor
    scale: Tensor

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        deviation, mean = torch.std_mean(sample.float(), (0, 2, 3), keepdim=True)
        self.register_buffer("mean", mean)
        self.register_buffer("scale", 1 / (deviation + 0.05 * sample.float().std()))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean.to(features.dtype)) * self.scale.to(features.dtype)


class Heads(nn.Module):
    def __init__(self, sample: Features) -> None:
        super().__init__()
        self.fine, self.coarse = (nn.Sequential(_Standardised(part), nn.Dropout2d(DROPOUT)) for part in sample[:2])
        self.from_fine = nn.Sequential(nn.Conv2d(FINE, HIDDEN, 1), nn.ReLU(), nn.Conv2d(HIDDEN, HIDDEN, 2, stride=2))
        self.from_coarse = nn.Conv2d(COARSE, HIDDEN, 1)
        self.evidence = nn.Sequential(nn.ReLU(), nn.Conv2d(HIDDEN, HIDDEN, 3, padding=1), nn.ReLU())
        self.context = nn.Conv2d(HIDDEN, HIDDEN, 1)
        self.cells = nn.Conv2d(HIDDEN, 1, 1)
        self.soiled = nn.Sequential(nn.Linear(HIDDEN, HIDDEN // 2), nn.ReLU(), nn.Linear(HIDDEN // 2, 1))
        self.look = nn.Conv2d(FINE + COARSE, HIDDEN // 2, 1)
        pooled = nn.Linear(BANDS * (HIDDEN // 2 + len(LEVELS)), HIDDEN)
        self.condition = nn.Sequential(nn.Dropout(DROPOUT), pooled, nn.ReLU(), nn.Linear(HIDDEN, len(CONDITIONS)))

    def forward(self, features: Features) -> Logits:
        fine, coarse = self.fine(features.fine), self.coarse(features.coarse)
        evidence = self.evidence(self.from_fine(fine) + self.from_coarse(coarse))
        overall = evidence.mean((2, 3), keepdim=True)
        cells = self.cells((evidence + self.context(overall)).relu())[:, 0]
        soiled = self.soiled(4 * overall.flatten(1))[:, 0]
        look = self.look(torch.cat([functional.avg_pool2d(fine, 2), coarse], 1)).relu()
        bands = [band.mean((2, 3)) for part in (look, features.exposure) for band in part.tensor_split(BANDS, 2)]
        return Logits(self.condition(torch.cat(bands, 1)).float(), cells.float(), soiled.float())


def served(logits: Logits) -> tuple[Tensor, Tensor]:
    """Each condition's probability, and the soiling's map, which fades where the frame as a whole looks clean."""
    gate = torch.sigmoid(GATE_SLOPE * (logits.soiled - GATE_LOGIT))
    return logits.condition.softmax(1), gate[:, None, None] * logits.cells.sigmoid()


class ConditionNetwork(nn.Module):
    def __init__(self, backbone: Backbone, heads: Heads) -> None:
        super().__init__()
        self.backbone, self.heads = backbone, heads

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        return served(self.heads(self.backbone(image)))
