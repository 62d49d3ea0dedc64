"""Runs that release 0.2.0 began are resumed.

Each folder in runs_0.2.0 has such a run's config.yaml. In place of a checkpoint, tensors.txt lists the name and shape
of each of its parameters, in the optimiser's order.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from offline_training.config import load_config
from offline_training.run import train

from support.guided import write_domains
from support.pictures import save

RUNS = Path(__file__).with_name("runs_0.2.0")


@pytest.fixture(scope="module")
def frames(tmp_path_factory, drive):
    folder = write_domains(tmp_path_factory.mktemp("frames"))
    for number in range(20):
        save(folder / f"adverse/{number}.png", drive.frame(number, dusk=1).pixels)
        save(folder / f"sunny/{number}.png", drive.frame(number).pixels)
    rows = (f"adverse/{number}.png,sunny/{number}.png,train\n" for number in range(20))
    (folder / "pairs.csv").write_text("adverse,sunny,split\n" + "".join(rows))
    (folder / "teacher.py").write_text("def loss(translated, raw, boxes):\n    return translated.mean()\n")
    return folder


def write_checkpoint(listing):
    """Weights of 0, each with a momentum that outweighs any gradient. Returns the way that each should then move."""
    tensors, directions = {}, {}
    for index, (name, *sides) in enumerate(map(str.split, listing.read_text().splitlines())):
        shape = [int(side) for side in sides]
        copies = [name.replace("generator.", f"{copy}.") for copy in ("generator", "averaged", "best")]
        tensors |= {f"networks/{copy}": torch.zeros(shape) for copy in copies}
        directions[f"networks/{name}"] = direction = torch.randn(shape).sign()
        state = {"step": torch.tensor(2.0), "exp_avg": -1e6 * direction, "exp_avg_sq": torch.full(shape, 1e12)}
        tensors |= {f"optimiser/{index}/{slot}": value for slot, value in state.items()}
    metadata = {"format_version": "1", "progress": json.dumps({"step": 2, "seconds": 1.0, "best": {}})}
    save_file(tensors, listing.with_name("checkpoint.safetensors"), metadata)
    return directions


@pytest.mark.parametrize("name", sorted(path.name for path in RUNS.iterdir()))
def test_each_weight_carries_on_with_its_own_momentum(name, frames, tmp_path, monkeypatch):
    monkeypatch.chdir(frames)
    monkeypatch.setattr("offline_training.run.export_model", lambda *_: None)
    monkeypatch.setattr("offline_training.methods.guided.pipeline.export_model", lambda *_: None)
    torch.manual_seed(0)
    run = shutil.copytree(RUNS / name, tmp_path / "run")
    directions = {listing.parent: write_checkpoint(listing) for listing in run.rglob("tensors.txt")}
    train(load_config(str(run / "config.yaml"), ["steps=3", "must_improve=false"]), frames, run)
    after = load_file(run / "checkpoint.safetensors")
    assert after["optimiser/0/step"] == 3
    assert [key for key, direction in directions[run].items() if not torch.equal(after[key].sign(), direction)] == []


def test_a_stored_run_is_the_run_that_its_command_still_describes():
    words = "width=64 height=64 batch_size=2 validate_every=2 validation_size=2 steps=2 adapt.width=96"
    words += " adapt.teacher=teacher.py:loss capit.select_by=l1 capit.masks=none capit.patches=16"
    words += " capit.critic_channels=4 capit.critic_backbone='' capit.frame_width=96 capit.frame_height=64"
    words += " capit.crop_width=64 capit.crop_height=48"
    words += " generator.kind=fields"  # The preset starts from the packaged model, which is now of another kind.
    stored = str(RUNS / "adapt/config.yaml")
    assert load_config("adapt", words.split()) == load_config(stored)
    for key in ("cut.gan_weight", "capit.gan_weight"):
        assert load_config(stored, [f"{key}=7"]).cut.gan_weight == 7
