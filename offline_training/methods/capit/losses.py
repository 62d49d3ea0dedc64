"""The paired losses that tolerate misalignment. Masks choose which pixels count; they never blank the pictures."""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

_FAR = 1e4  # A colour that is never the nearest.
MATCH_TEMPERATURE = 0.07
MEAN_CELL = 16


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


def feature_match(fake: Tensor, target: Tensor, background: Tensor, radius: int) -> Tensor:
    """Each background cell of (N, C, h, w) frozen features must find its best match within `radius` pixels.

    It is a softmax over all of the target's cells, so a flat picture, which matches nothing, gains nothing.
    """
    height, width = fake.shape[2:]
    centre = target.mean((2, 3), keepdim=True)
    ours, theirs = (functional.normalize((layer - centre).flatten(2).float(), dim=1) for layer in (fake, target))
    logits = (ours.mT @ theirs).float() / MATCH_TEMPERATURE
    cells = torch.cartesian_prod(*(torch.arange(side, device=fake.device) for side in (height, width)))
    near = (cells[:, None] - cells).abs().amax(2) <= radius * height / background.shape[2]
    each = -(logits.softmax(2) * near).sum(2).log()
    return _mean_over(each, functional.adaptive_avg_pool2d(background.float(), (height, width)).flatten(1))


def mean_l1(fake: Tensor, target: Tensor, background: Tensor) -> Tensor:
    """L1 of the means of squares that are about as large as the misalignment."""
    errors = functional.avg_pool2d(fake - target, MEAN_CELL).abs().mean(1, keepdim=True)
    return _mean_over(errors, functional.avg_pool2d(background.float(), MEAN_CELL))


def _mean_over(errors: Tensor, background_shares: Tensor) -> Tensor:
    counted = background_shares > 0.9
    return (errors * counted).sum() / counted.sum().clamp(min=1)
