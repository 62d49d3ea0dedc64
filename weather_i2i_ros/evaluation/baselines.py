"""The corrections that a model has to beat."""

from weather_i2i_ros.inference.looks import LOOKS, clahe, gamma

__all__ = ["BASELINES", "clahe", "gamma"]

BASELINES = LOOKS
