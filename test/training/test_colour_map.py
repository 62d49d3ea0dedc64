import numpy as np
import pytest
import torch

from offline_training.engine.method import as_rgb
from offline_training.methods.capit.losses import feature_match
from offline_training.networks.colour_map import apply_matching, channel_histograms, matching_curves
from offline_training.networks.detail import detail_fields
from offline_training.networks.residual import ResidualGenerator
from weather_i2i_ros.perception.pretrained import unit_batch

from support.pictures import difference


@pytest.mark.parametrize("seed", range(4))
def test_an_untrained_residual_generator_undoes_a_cast_and_a_curve(day, seed):
    rng = np.random.default_rng(seed)
    cast = (255 * (day / 255) ** rng.uniform(0.7, 1.6) * rng.uniform(0.5, 1, 3)).round().astype(np.uint8)
    curves, generator = matching_curves(channel_histograms(cast), channel_histograms(day)), ResidualGenerator()
    generator.colour_map.fit(curves)
    result = generator.translate(unit_batch(cast).cpu(), (160, 256), 1.0)[0]
    assert difference(apply_matching(curves, cast), day).mean() < 1
    assert difference(as_rgb(result[0].detach()), day).mean() < 2


@pytest.mark.parametrize("contrast", [0.7, 1.0, 2.0])
def test_detail_is_strengthened_as_the_painted_picture_was(contrast):
    image = 0.3 + 0.3 * torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    gain, bias = detail_fields(image, painted := contrast * (image - 0.3) + 0.2)
    assert torch.allclose(gain * image + bias, painted, atol=1e-5)
    assert gain.mean().item() == pytest.approx(contrast, rel=0.05)


def test_matching_features_forgives_a_shift_and_not_a_flat_picture():
    target = torch.randn(1, 32, 12, 16, generator=torch.Generator().manual_seed(0))
    inside = torch.zeros(1, 1, 96, 128, dtype=torch.bool)
    inside[..., 48:] = True

    def loss(features):
        return feature_match(features, target, inside, radius=16).item()

    assert loss(target.roll(2, 3)) < 0.01
    assert min(loss(target.roll(5, 3)), loss(torch.zeros_like(target))) > 1.5
