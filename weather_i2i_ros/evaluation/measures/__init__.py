"""Each measure sees every judged frame under every method, then gives its tasks."""
