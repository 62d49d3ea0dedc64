"""Finds an occlusion's parameters from unpaired clear and occluded frames."""
