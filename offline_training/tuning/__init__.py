"""`tune`: the packaged model, fitted to one detector on one recording."""
