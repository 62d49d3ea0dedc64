import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.profiler import profile

from offline_training.methods.capit.losses import tolerant_l1
from offline_training.networks.losses import PatchNce, lsgan_loss

shares = st.sampled_from([0.0, 0.3, 0.9, 1.0])


@given(st.integers(0, 3), shares, st.integers(0, 99))
def test_equation_6(window, share, seed):
    torch.manual_seed(seed)
    fake, target, background = (
        torch.rand(2, 3, 5, 7, requires_grad=True),
        torch.rand(2, 3, 5, 7),
        torch.rand(2, 1, 5, 7) < share,
    )
    images = []
    for n in range(2):
        inside = background[n, 0].nonzero().tolist()
        nearest = [
            min(
                (fake[n, :, i, j] - target[n, :, a, b]).abs().mean()
                for a, b in inside
                if max(abs(a - i), abs(b - j)) <= window
            )
            for i, j in inside
        ]
        images += [sum(nearest) / len(inside)] if inside else []
    expected = sum(images) / len(images) if images else 0 * fake.sum()
    ours = tolerant_l1(fake, target, background, window)
    assert ours.item() == pytest.approx(expected.item(), abs=1e-5)
    assert torch.allclose(*(torch.autograd.grad(loss, fake)[0] for loss in (ours, expected)))


def test_the_windows_area_costs_no_memory():
    def peak(window):
        fake = torch.rand(2, 3, 256, 256, requires_grad=True)
        with profile(profile_memory=True) as run:
            tolerant_l1(
                fake, torch.rand(2, 3, 256, 256), torch.ones(2, 1, 256, 256, dtype=torch.bool), window
            ).backward()
        events = sorted(run.events(), key=lambda event: event.time_range.start)
        return np.cumsum([event.self_cpu_memory_usage for event in events]).max()

    assert peak(7) < 1.1 * peak(1)


@given(shares, st.integers(0, 99))
def test_equations_7_and_8(share, seed):
    torch.manual_seed(seed)
    nce, background = PatchNce([4, 6], patches=64, temperature=0.07, size=8), torch.rand(2, 1, 4, 4) < share
    queries, keys = ([torch.randn(2, 4, 4, 4), torch.randn(2, 6, 2, 2)] for _ in range(2))
    layers = []
    for head, query, key, cell in zip(nce.heads, queries, keys, (1, 2), strict=True):
        terms = []
        for n in range(2):
            grid = np.ndindex(*query.shape[2:])
            patches = [(i, j) for i, j in grid if background[n, 0, i * cell :, j * cell :][:cell, :cell].all()]
            for patch in patches:
                v = head(query[n][:, patch[0], patch[1]])
                alike = {
                    s: math.exp(torch.cosine_similarity(v, head(key[n][:, s[0], s[1]]), 0).item() / 0.07)
                    for s in patches
                }
                terms.append(-math.log(alike[patch] / sum(alike.values())))
        layers.append(np.mean(terms) if terms else 0)
    assert nce(queries, keys, background).item() == pytest.approx(np.mean(layers), abs=1e-4)


def test_the_gan_loss():
    assert lsgan_loss([torch.tensor([0.0, 2.0]), torch.tensor([[3.0]])], 1).item() == (1 + 4) / 2
