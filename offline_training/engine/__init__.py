"""The one training loop, with its checkpoints, ranks, logging and export."""
