"""Losses that several methods share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.networks.generator import Generator

REAL, FAKE = 1.0, 0.0  # LSGAN's targets.
_MASKED_LOGIT = -1e4
_ALL_BACKGROUND = 0.999  # A patch's share of background pixels, allowing for rounding.


class PatchNce(nn.Module):
    """CUT's PatchNCE, masked as in CAPIT's equations 7 and 8, with a two-layer MLP for each encoder layer."""

    def __init__(self, widths: Sequence[int], patches: int, temperature: float, size: int = 256) -> None:
        super().__init__()
        self.heads = nn.ModuleList(nn.Sequential(nn.Linear(w, size), nn.ReLU(), nn.Linear(size, size)) for w in widths)
        self._patches, self._temperature = patches, temperature

    def against(self, generator: Generator, queries: Sequence[Tensor], image: Tensor, background: Tensor) -> Tensor:
        """The loss with the generator's features of `image` as the keys."""
        with torch.no_grad():
            keys = generator.features(image)
        return self(queries, keys, background)

    def forward(self, queries: Sequence[Tensor], keys: Sequence[Tensor], background: Tensor) -> Tensor:
        """The mean over layers and over up to `patches` background patches of each image."""
        losses = []
        for head, query, key in zip(self.heads, queries, keys, strict=True):
            clear = (
                functional.adaptive_avg_pool2d(background.float(), (query.shape[2], query.shape[3])).flatten(1)
                > _ALL_BACKGROUND
            )
            sampled = (
                (torch.rand(clear.shape).to(clear.device) + clear).topk(min(self._patches, clear.shape[1])).indices
            )
            counted = clear.gather(1, sampled)
            rows = torch.arange(len(sampled), device=sampled.device)[:, None]
            ours, theirs = (
                functional.normalize(head(layer.flatten(2).mT[rows, sampled]).float(), dim=2) for layer in (query, key)
            )
            logits = (ours @ theirs.detach().mT).float() / self._temperature
            each = -logits.masked_fill(~counted[:, None], _MASKED_LOGIT).log_softmax(2).diagonal(dim1=1, dim2=2)
            losses.append((each * counted).sum() / counted.sum().clamp(min=1))
        return torch.stack(losses).mean()


def lsgan_loss(scores: Sequence[Tensor], target: float) -> Tensor:
    """LSGAN, averaged over a discriminator's scales."""
    return torch.stack([(score - target).square().mean() for score in scores]).mean()
