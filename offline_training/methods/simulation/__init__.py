"""Learning to undo simulated weather: the method behind the packaged model."""
