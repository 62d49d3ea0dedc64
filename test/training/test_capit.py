import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from offline_training.config import load_config
from offline_training.methods.capit import masks
from offline_training.methods.capit.method import CapitMethod
from offline_training.methods.capit.pairs import Pairs
from offline_training.networks.build import FIELDS_MODEL, build_generator
from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import WeatherError

from support import toy_models
from support.pictures import difference, save
from support.rtx import build_with_rtx

TINY = "width=64 height=64 batch_size=2 steps=8 validate_every=4"
TINY += " capit.masks=none capit.select_by=l1 capit.critic_channels=4 capit.critic_backbone=''"
TINY += " capit.frame_width=96 capit.frame_height=64 capit.crop_width=64 capit.crop_height=48 capit.patches=16"
PIX2PIXHD = "generator={kind: pix2pixhd, channels: 4, downsamplings: 2, blocks: 1}"
TRAIN = ["-m", "weather_i2i_ros.cli.main", "train", "capit-small"]


def settings(*more):
    return [word for assignment in (*TINY.split(), *more) for word in ("--set", assignment)]


def method(data, *more):
    config = load_config("capit-small", [*TINY.split(), *more])
    return CapitMethod(config, data, generator := build_generator(config.generator)), generator


@pytest.fixture(scope="module")
def pairs(tmp_path_factory, drive):
    folder = tmp_path_factory.mktemp("capit")
    for number in range(30):
        save(folder / f"dusk/{number}.png", drive.frame(number / 2, dusk=1).pixels)
        save(folder / f"day/{number}.png", drive.frame(number / 2 + 0.02).pixels)
    assert (
        main(["pair", *(str(folder / name) for name in ("dusk", "day")), "--out", str(folder / "pairs"), "--gap", "1"])
        == 0
    )
    return folder / "pairs"


@pytest.mark.parametrize(
    "generator", ["generator.start_from=default", PIX2PIXHD, "capit.critic_backbone=resnet18.a1_in1k"]
)
@pytest.mark.parametrize("gan", ["unpaired", "paired", "conditional"])
def test_each_loss_reaches_the_generator(pairs, generator, gan):
    capit, network = method(pairs, generator, f"capit.gan={gan}", "capit.input_nce_weight=1")
    terms, discriminator = capit.losses(network, capit.batch(np.random.default_rng(0)))
    assert terms.keys() >= {"l1", "nce", "input_nce", "gan"}
    last = network.local[1].weight if network.kind == "fields" else network.fine_up[-1].weight
    for name in ("l1", "nce", "input_nce", "gan"):  # The last layer is reached only through the picture.
        assert torch.autograd.grad(terms[name], last, retain_graph=True)[0].abs().sum() > 0
    assert torch.autograd.grad(discriminator(), last, allow_unused=True) == (None,)


def test_both_images_and_the_mask_get_one_augmentation(tmp_path, day):
    day[100:140, 30:90] = 255, 0, 255
    for name in ("a.png", "b.png"):
        save(tmp_path / name, day)
        (tmp_path / "mine").mkdir(exist_ok=True)
        np.save(tmp_path / "mine" / name.replace("png", "npy"), (day == (255, 0, 255)).all(2) & (name == "b.png"))
    (tmp_path / "pairs.csv").write_text("Adverse;Sunny;Split\na.png;b.png;train\na.png;b.png;VAL\n")
    batch = method(tmp_path, "batch_size=16", "capit.masks=mine")[0].batch(np.random.default_rng(0))
    assert torch.equal(batch.adverse, batch.sunny)
    assert len({image.numpy().tobytes() for image in batch.adverse}) > 8
    magenta = (batch.adverse[:, :1] > 0.95) & (batch.adverse[:, 1:2] < 0.05)
    assert not (magenta & batch.background).any()
    assert (~batch.background).sum() < 2 * magenta.sum()


def test_test_pairs_are_never_read(pairs, monkeypatch):
    opened, read = set(), Pairs.read
    monkeypatch.setattr(Pairs, "read", lambda self, name: opened.add(name) or read(self, name))
    capit, network = method(pairs)
    for seed in range(40):
        capit.batch(np.random.default_rng(seed))
    capit.validate(network)
    test = [line.split(",")[:2] for line in (pairs / "pairs.csv").read_text().splitlines() if ",test," in line]
    assert test
    assert opened
    assert not opened & {name for pair in test for name in pair}


def test_a_detectors_masks_are_made_once(tmp_path, monkeypatch):
    rgb, boxes = toy_models.blocks_scene(0)
    source = f"{toy_models.__file__}:find_blocks"
    first = masks.Masks(source, tmp_path, []).foreground("a", rgb)
    assert first[boxes[3][1] + 5, boxes[3][0] + 5]
    assert first.mean() < 0.1
    monkeypatch.setattr(masks, "load_detector", None)
    assert np.array_equal(masks.Masks(source, tmp_path, []).foreground("a", rgb), first)


def test_mask_rcnn_keeps_only_movers(tmp_path, monkeypatch, day):
    """On a stand-in with torchvision's output format: its weights are not downloaded here."""
    from torchvision.models import detection

    class StandIn(torch.nn.Module):
        def forward(self, _images):
            return [
                {"labels": torch.tensor([3, 10]), "masks": torch.tensor([[[[0.9, 0.4, 0.0]]], [[[0.0, 0.0, 1.0]]]])}
            ]

    monkeypatch.setattr(detection, "maskrcnn_resnet50_fpn", lambda **_: StandIn())
    assert masks.Masks("mask-rcnn", tmp_path, []).foreground("a", day).tolist() == [[True, False, False]]


@pytest.mark.parametrize(("preset", "model"), [("capit-small", FIELDS_MODEL), ("adapt", None)])
def test_a_real_time_generator_starts_as_the_packaged_one_of_its_kind(pairs, fog, preset, model):
    config = load_config(preset)
    result = build_generator(config.generator).translate(
        torch.tensor(fog).permute(2, 0, 1)[None] / 255, config.shape, config.reach
    )[0]
    assert np.abs(255 * result[0].detach().permute(1, 2, 0).numpy() - Translator(model)(fog)).mean() < 0.7
    with pytest.raises(WeatherError, match="another generator"):
        method(pairs, PIX2PIXHD, "generator.start_from=default")


@pytest.mark.parametrize(("generator", "rate"), [("generator.start_from=''", 0.0007), (PIX2PIXHD, 0.002)])
def test_from_pairs_to_a_served_model(pairs, tmp_path, drive, generator, rate):
    more = generator, "steps=250", "validate_every=125", f"learning_rate={rate}"
    assert main([*TRAIN[2:], "--data", str(pairs), "--out", str(tmp_path), *settings(*more)]) == 0
    served, dusk, day = Translator(tmp_path / "model"), drive.frame(14, dusk=1).pixels, drive.frame(14).pixels
    assert difference(served(dusk), day).mean() < 0.6 * difference(dusk, day).mean()
    assert build_with_rtx(served.model.frame_path, (1, 720, 1280, 3))
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert {"train/nce", "train/critic", "validation/l1"} <= set(events.Tags()["scalars"])
    assert (events.Images("validation/0")[-1].width, events.Images("validation/0")[-1].height) == (3 * 320, 180)


def without_export(*words):
    code = "import sys, offline_training.run as run; run.export_model = print; "
    code += "from weather_i2i_ros.cli.main import main; "
    return [sys.executable, "-c", code + "sys.exit(main())", *TRAIN[2:], *map(str, words)]


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels are not deterministic")
def test_a_killed_run_resumes_to_the_same_weights(pairs, tmp_path):
    whole, cut = (
        without_export("--data", pairs, "--out", tmp_path / name, *settings("steps=40")) for name in ("whole", "cut")
    )
    subprocess.run(whole, check=True, capture_output=True)
    with subprocess.Popen(cut, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "cut/checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    logged = subprocess.run(cut, check=True, capture_output=True, text=True).stderr
    assert "step 40" in logged
    assert "step 4:" not in logged  # Starting again would give the same weights too.
    first, second = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("whole", "cut"))
    assert all(torch.equal(first[name], second[name]) for name in first | second)


RANK = """
import os, sys, torch
from offline_training.engine import loop
from weather_i2i_ros.cli.main import main
run = loop.Trainer.run
def keeping(self):
    result = run(self)
    weights = [self._generator.state_dict(), self._method.discriminator.state_dict()]
    torch.save(weights, f"{__file__}.{os.environ['RANK']}")
    return result
loop.Trainer.run = keeping
sys.exit(main())
"""


def test_two_ranks_stay_in_step_under_a_time_budget(pairs, tmp_path):
    (script := tmp_path / "rank.py").write_text(RANK)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    words = [script, *TRAIN[2:], "--data", pairs, "--out", tmp_path / "run", "--minutes", "0.03", *settings()]
    subprocess.run(
        launcher + words,
        check=True,
        timeout=300,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
    )
    for ours, theirs in zip(*(torch.load(f"{script}.{rank}") for rank in (0, 1)), strict=True):
        assert all(torch.equal(ours[name], theirs[name]) for name in ours)
    assert Translator(tmp_path / "run/model").model.card.name == "capit-small"


def test_the_papers_config_has_the_papers_generator():
    with torch.device("meta"):
        generator = build_generator(load_config("capit").generator)
    assert sum(parameter.numel() for parameter in generator.parameters()) == pytest.approx(183e6, rel=0.01)
