"""The demo: a rendered drive, played through the real node."""
