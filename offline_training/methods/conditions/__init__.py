"""Trains the network that names a frame's condition and finds the soiling on its lens."""
