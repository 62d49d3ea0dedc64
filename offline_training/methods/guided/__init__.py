"""Guided disentanglement (Pizzati et al.): learn the weather, and keep the lens apart."""
