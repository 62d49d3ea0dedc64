"""The model that tuning starts from, and what a tuning of it makes of a frame."""

from collections.abc import Iterator, Mapping, Sequence

import torch

from offline_training.networks.build import GeneratorSettings, build_generator
from offline_training.networks.curve_generator import CurveGenerator
from offline_training.networks.curve_stream import still_amount
from offline_training.networks.tuned_curves import TunedCurves, Tuning
from offline_training.tuning.examples import Example
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.curves import apply_curves
from weather_i2i_ros.inference.model import load_model


class Start:
    def __init__(self) -> None:
        self.card = load_model().card
        generator = build_generator(GeneratorSettings(start_from="default"))
        assert isinstance(generator, CurveGenerator)
        self.generator = generator.eval().requires_grad_(False)

    def translated(self, tunings: Mapping[str, Tuning], examples: Sequence[Example]) -> Iterator[Array]:
        """Each frame as a model with these tunings would serve it alone."""
        with torch.no_grad():
            found = TunedCurves(self.generator, tunings).predict(torch.stack([each.reduced for each in examples]))
        amounts = still_amount(found.adverse).ravel().tolist()
        for example, curves, amount in zip(examples, found.curves.numpy(), amounts, strict=True):
            yield apply_curves(example.rgb, False, curves, self.card.reach, amount)
