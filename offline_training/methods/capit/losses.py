"""CAPIT's losses. Masks choose which pixels count; they never blank the pictures."""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

_FAR = 1e4  # A colour that is never the nearest.


def tolerant_l1(fake: Tensor, target: Tensor, background: Tensor, window: int) -> Tensor:
    """Equation 6: each background pixel against the most alike background pixel within `window` of it.

    The search keeps only the best so far, with no graph, so memory does not grow with the window.
    """
    nearest = _nearest(fake.detach(), target, background, window) if window else target
    errors = ((fake - nearest).abs().mean(1, keepdim=True) * background).sum((1, 2, 3))
    counts = background.sum((1, 2, 3))
    return (errors / counts.clamp(min=1)).sum() / (counts > 0).sum().clamp(min=1)


@torch.no_grad()
def _nearest(fake: Tensor, target: Tensor, background: Tensor, window: int) -> Tensor:
    count, channels, height, width = fake.shape
    side, fake = 2 * window + 1, fake.float().contiguous()
    padded = functional.pad(target.masked_fill(~background, _FAR), (window,) * 4, value=_FAR).contiguous()
    # A non-negative float sorts as its bits do, so the lowest bits can carry the offset through one minimum.
    bits = (side * side).bit_length()
    best = torch.full((count, height, width), 2**31 - 1, dtype=torch.int32, device=fake.device)
    difference, cost = torch.empty_like(fake), fake.new_empty(count, height, width)
    for offset, (down, right) in enumerate(product(range(side), repeat=2)):
        torch.sub(fake, padded[..., down : down + height, right : right + width], out=difference).abs_()
        torch.add(difference[:, 0], difference[:, 1], out=cost).add_(difference[:, 2])
        torch.minimum(best, cost.view(torch.int32).bitwise_and_(-1 << bits).bitwise_or_(offset), out=best)
    offsets = best & (1 << bits) - 1
    rows, columns = torch.arange(height, device=fake.device)[:, None], torch.arange(width, device=fake.device)
    places = ((rows + offsets // side) * padded.shape[3] + columns + offsets % side).view(count, 1, -1)
    return padded.flatten(2).gather(2, places.expand(-1, channels, -1)).view_as(fake)


class PatchNce(nn.Module):
    """Equations 7 and 8, with the two-layer MLP that follows each of the encoder's layers."""

    def __init__(self, widths: Sequence[int], patches: int, temperature: float, size: int = 256) -> None:
        super().__init__()
        self.heads = nn.ModuleList(nn.Sequential(nn.Linear(w, size), nn.ReLU(), nn.Linear(size, size)) for w in widths)
        self._patches, self._temperature = patches, temperature

    def forward(self, queries: Sequence[Tensor], keys: Sequence[Tensor], background: Tensor) -> Tensor:
        """The mean over layers and over up to `patches` background places of each image."""
        losses = []
        for head, query, key in zip(self.heads, queries, keys, strict=True):
            clear = (
                functional.adaptive_avg_pool2d(background.float(), (query.shape[2], query.shape[3])).flatten(1) > 0.999
            )
            places = (torch.rand(clear.shape).to(clear.device) + clear).topk(min(self._patches, clear.shape[1])).indices
            counted = clear.gather(1, places)
            rows = torch.arange(len(places), device=places.device)[:, None]
            ours, theirs = (
                functional.normalize(head(layer.flatten(2).mT[rows, places]).float(), dim=2) for layer in (query, key)
            )
            logits = (ours @ theirs.detach().mT).float() / self._temperature
            each = -logits.masked_fill(~counted[:, None], -_FAR).log_softmax(2).diagonal(dim1=1, dim2=2)
            losses.append((each * counted).sum() / counted.sum().clamp(min=1))
        return torch.stack(losses).mean()


def least_squares(scores: Sequence[Tensor], wanted: float) -> Tensor:
    """LSGAN, averaged over a discriminator's scales."""
    return torch.stack([(score - wanted).square().mean() for score in scores]).mean()
