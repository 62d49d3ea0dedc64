"""The curve generator with a tuning for some of its conditions. In any other, it gives just what it gave before."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from offline_training.networks.curve_generator import FEATURES, LEAK, CurveGenerator, Look, View
from offline_training.networks.curve_stream import CONDITIONS, OPEN, ramp

CONTROLS = 2 + len(Look._fields)
IN_CONDITION = 0.5, 0.8  # From the probability at which a tuning starts to apply, to where it does in full.


class Tuning(nn.Module):
    """It starts as no change. Evolution searches `controls` alone; gradients also train the rest, which sees the frame.

    The first control scales the whole correction, down to none. The second scales what the generator chose for this
    frame, and the others are added to that. With none of it left they set one curve for all frames, as CLAHE's
    settings do.
    """

    def __init__(self) -> None:
        super().__init__()
        self.controls = nn.Parameter(torch.zeros(CONTROLS))
        last = nn.Conv2d(FEATURES, len(Look._fields), 1, bias=False)
        nn.init.zeros_(last.weight)
        self.local = nn.Sequential(nn.Conv2d(2 * FEATURES, FEATURES, 1), nn.LeakyReLU(LEAK), last)

    def forward(self, features: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """`Look`'s maps, and a factor on the whole correction."""
        strength, own, offsets = self.controls.float()[None, :, None, None].split([1, 1, len(Look._fields)], 1)
        logits = (1 + own / 2).clamp(0, 2) * logits + offsets + self.local(features).float()
        return logits, (1 + strength / 2).clamp(0, 2)


class TunedCurves(CurveGenerator):
    def __init__(self, start: CurveGenerator, tunings: Mapping[str, Tuning]) -> None:
        super().__init__()
        self.load_state_dict(start.state_dict())
        self.requires_grad_(False)
        self.tunings = nn.ModuleDict(tunings)

    def _shares(self, context: Tensor) -> dict[str, Tensor]:
        """How much each tuning applies, as (N, 1). At most one is above 0."""
        shares = ramp(self._condition_logits(context).softmax(1), *IN_CONDITION).chunk(len(CONDITIONS), 1)
        return {name: shares[CONDITIONS.index(name)] for name in self.tunings}

    def _look(self, view: View, hidden: Tensor, context: Tensor) -> tuple[Tensor, Tensor | float]:
        logits, strength = super()._look(view, hidden, context)
        for name, share in self._shares(context).items():
            tuned_logits, tuned_strength = self.tunings[name](torch.cat([view.features, hidden], 1), logits)
            logits = logits + share[..., None, None] * (tuned_logits - logits)
            strength = strength + share[..., None, None] * (tuned_strength - strength)
        return logits, strength

    def _adverse(self, context: Tensor) -> Tensor:
        """A tuning opens the gate in its condition. Its strength then says how much is done."""
        adverse = super()._adverse(context)
        for share in self._shares(context).values():
            adverse = adverse + share * (3 * OPEN - adverse).relu()
        return adverse
