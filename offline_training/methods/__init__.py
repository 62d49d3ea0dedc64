"""The ways of training a generator. Each owns its config, data and losses."""
