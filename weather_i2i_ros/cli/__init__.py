"""The `weather-i2i` command: one module for each verb, with `add_arguments` and `run`."""
