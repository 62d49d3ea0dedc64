"""Bags, videos and folders as one stream of frames."""
