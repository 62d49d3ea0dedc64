"""Adapting a model to one camera."""
