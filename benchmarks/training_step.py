"""A CAPIT step's time beside that of making its batch, which a thread does ahead, and of the windowed L1."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from offline_training.config import load_config
from offline_training.engine import loop
from offline_training.methods.capit import method
from offline_training.run import train
from weather_i2i_ros.memory import keep_freed_frames

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pairs", type=Path)
pairs, spent = parser.parse_args().pairs, Counter()


def timed(owner: object, name: str):
    original = getattr(owner, name)

    def call(*arguments):
        start, result = time.perf_counter(), original(*arguments)
        spent[name] += time.perf_counter() - start
        return result

    return mock.patch.object(owner, name, call)


keep_freed_frames()
config = load_config(
    "capit-paint", ["steps=100", "must_improve=false", "capit.masks=none", "capit.select_by=l1", "validation_size=1"]
)
with (
    timed(loop.Trainer, "_step"),
    timed(method.CapitMethod, "batch"),
    timed(method, "tolerant_l1"),
    mock.patch("offline_training.run.export_model"),
    tempfile.TemporaryDirectory() as run,
):
    train(config, pairs, Path(run))
whole = spent["_step"]
print(f"{10 * whole:.0f} ms a step: data {spent['batch'] / whole:.0%}, windowed L1 {spent['tolerant_l1'] / whole:.0%}")
