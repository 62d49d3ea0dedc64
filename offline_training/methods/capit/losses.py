"""CAPIT's misalignment-tolerating L1. Masks choose which pixels count; they never blank the pictures."""

from itertools import product

import torch
from torch import Tensor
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
    indices = ((rows + offsets // side) * padded.shape[3] + columns + offsets % side).view(count, 1, -1)
    return padded.flatten(2).gather(2, indices.expand(-1, channels, -1)).view_as(fake)
