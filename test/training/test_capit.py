import json
import os
import shutil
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
from offline_training.engine.history import History
from offline_training.engine.loop import Trainer
from offline_training.engine.method import as_rgb
from offline_training.engine.ranks import Ranks
from offline_training.methods.capit import masks
from offline_training.methods.capit.method import CapitMethod
from offline_training.methods.capit.pairs import Pairs
from offline_training.networks.build import FIELDS_MODEL, build_generator
from offline_training.run import train
from offline_training.summary import verdict
from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.inference.model import load_model
from weather_i2i_ros.perception.pretrained import unit_batch

from support import toy_models
from support.pictures import difference, save
from support.rtx import build_with_rtx

TINY = "width=64 height=64 batch_size=2 steps=8 validate_every=4 must_improve=false"
TINY += " capit.masks=none capit.select_by=l1 capit.critic_channels=4 capit.critic_backbone=''"
TINY += " capit.frame_width=96 capit.frame_height=64 capit.crop_width=64 capit.crop_height=48 capit.patches=16"
FIELDS = "generator={kind: fields, start_from: default, local_colour: true}"
PAPERS_LOSSES = "capit.l1_weight=5", "capit.nce_weight=1"
PIX2PIXHD = "generator={kind: pix2pixhd, channels: 4, downsamplings: 2, blocks: 1}"
TRAIN = ["-m", "weather_i2i_ros.cli.main", "train", "capit-small", "--detector", "none"]


def settings(*more):
    return [word for assignment in (*TINY.split(), *more) for word in ("--set", assignment)]


def config(*more):
    return load_config("capit-small", [*TINY.split(), *more])


def method(data, *more):
    return CapitMethod(config(*more), data, generator := build_generator(config(*more).generator)), generator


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


@pytest.mark.parametrize("generator", [FIELDS, PIX2PIXHD, "capit.critic_backbone=resnet18.a1_in1k"])
@pytest.mark.parametrize("gan", ["unpaired", "paired", "conditional"])
def test_each_loss_reaches_the_generator(pairs, generator, gan):
    capit, network = method(pairs, generator, f"capit.gan={gan}", "capit.input_nce_weight=1", *PAPERS_LOSSES)
    terms, discriminator = capit.losses(network, capit.batch(np.random.default_rng(0)))
    names = {"l1", "nce", "input_nce", "gan", "mean", "colour_map", *(["match"] if "backbone" in generator else [])}
    last = network.fine_up[-1].weight if generator == PIX2PIXHD else network.local[1].weight
    for name in names:  # The last layer is reached only through the picture.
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


@pytest.mark.parametrize(("more", "model"), [([FIELDS, "width=256", "height=160"], FIELDS_MODEL), ([], None)])
def test_a_real_time_generator_starts_as_the_packaged_one_of_its_kind(pairs, fog, more, model):
    config = load_config("adapt", more)
    result = build_generator(config.generator).translate(
        torch.tensor(fog).permute(2, 0, 1)[None] / 255, config.shape, config.reach
    )[0]
    assert np.abs(255 * result[0].detach().permute(1, 2, 0).numpy() - Translator(model)(fog)).mean() < 0.7
    with pytest.raises(WeatherError, match="another generator"):
        method(pairs, PIX2PIXHD, "generator.start_from=default")


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.mark.parametrize(("generator", "steps"), [("generator.kind=residual", 120), (PIX2PIXHD, 200)])
def test_from_pairs_to_a_served_model(pairs, run, drive, generator, steps):
    more = generator, f"steps={steps}", "validate_every=100", "learning_rate=0.002", "must_improve=true", *PAPERS_LOSSES
    assert train(config(*more), pairs, run) == run / "model"
    served, dusk, day = Translator(run / "model"), drive.frame(14, dusk=1).pixels, drive.frame(14).pixels
    assert difference(served(dusk), day).mean() < 0.6 * difference(dusk, day).mean()
    stripes = dusk.repeat(4, 0).repeat(4, 1) + np.uint8(8) * (np.arange(1280, dtype=np.uint8) % 2)[:, None]
    assert np.median(np.diff(served(stripes).astype(float), axis=1)[:, ::2]) >= 4  # Far finer than the working size.
    if generator != PIX2PIXHD:
        assert np.array_equal(served(day), day)
        child = load_config("adapt", [f"generator={{start_from: {run / 'model'}}}"]).generator
        result = build_generator(child).translate(unit_batch(dusk), (64, 64), 1.0)[0]
        assert difference(as_rgb(result[0].detach()), served(dusk)).mean() < 1
    assert build_with_rtx(served.model.frame_path, (1, 720, 1280, 3))
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    assert {"train/nce", "train/critic", "validation/l1"} <= set(events.Tags()["scalars"])
    assert (events.Images("validation/0")[-1].width, events.Images("validation/0")[-1].height) == (3 * 320, 180)


def test_a_run_that_does_not_help_says_so_and_ends_with_a_page(pairs, run, capsys, monkeypatch):
    monkeypatch.setattr("offline_training.run.export_model", lambda *given: exported.append(given[1]))
    exported, words = [], [*TRAIN[2:], "--data", str(pairs), "--out", str(run), *settings(PIX2PIXHD, "name=<b>")]
    monkeypatch.setattr(CapitMethod, "served", lambda _self, _generator, rgb: rgb // 2)
    assert main([*words, "--set", "must_improve=true"]) == 1
    assert "does not beat untranslated" in capsys.readouterr().err
    assert not exported
    page, log = ((run / name).read_text() for name in ("report.html", "train.log"))
    assert "No model was exported" in page
    assert ("<b>" in page, "<polyline" in page, "data:image/jpeg" in page) == (False, True, True)
    assert log.index("untranslated") < log.index("starting model") < log.index("step 4")

    (run / "history.json").unlink()  # A finished run of 0.2.0 has none, and is held to the same.
    assert main([*words, "--set", "must_improve=true"]) == 1
    assert main(words) == 0  # With must_improve=false. The evaluation then finds no model, and the page says so.
    assert "from scratch" in exported[0].description
    assert exported[0].training_data[0].name == "pairs"
    assert "The test pairs were not evaluated" in (run / "report.html").read_text()


@pytest.mark.parametrize(("paint", "kept"), [(0.2, True), (-0.2, False)])
def test_the_colour_map_alone_is_the_result_where_painting_does_harm(pairs, tmp_path, paint, kept):
    capit, generator = method(pairs)
    generator.colour_map.fit(np.tile(np.arange(256) / 255, (3, 1)))  # It leaves dusk dark, so lifting helps.
    with torch.no_grad():
        generator.gate.logit.bias.fill_(5)
        generator.local[-1].bias[:3] = paint
    best, scores = Trainer(config("steps=1"), generator, capit, Ranks(0, 1, torch.device("cpu")), tmp_path).run()
    assert bool(best.local[-1].bias.any()) == kept
    assert scores == pytest.approx(capit.validate(best))
    assert ("its colour map" not in verdict(scores, History.read(tmp_path))) == kept
    assert load_file(tmp_path / "checkpoint.safetensors")["networks/best.local.1.bias"].any()


def test_a_run_ends_by_evaluating_the_test_pairs(pairs, run, monkeypatch):
    def export(_generator, card, folder):
        shutil.copytree(FIELDS_MODEL, folder)
        cards.append(card)

    cards = []
    monkeypatch.setattr("offline_training.run.export_model", export)
    monkeypatch.setattr("weather_i2i_ros.evaluation.measures.realism.inception", lambda: lambda rgb: rgb.mean((0, 1)))
    assert main([*TRAIN[2:], "--data", str(pairs), "--out", str(run), *settings(FIELDS, "steps=1")]) == 0
    assert json.loads((run / "evaluation/report.json").read_text())["inputs"]["split"] == "test"
    assert "Localisation error" in (run / "report.html").read_text()
    parent = load_model(FIELDS_MODEL)
    assert parent.digest[:12] in cards[0].description
    assert cards[0].training_data[1:] == parent.card.training_data


def test_fine_tuning_keeps_what_the_parent_did_in_fog(tmp_path, drive, fog):
    save(tmp_path / "a.png", drive.frame(0).pixels // np.uint8([1, 2, 4]))  # A cast that the parent does not know.
    save(tmp_path / "b.png", drive.frame(0).pixels)
    (tmp_path / "pairs.csv").write_text("adverse,sunny,split\na.png,b.png,train\na.png,b.png,val\n")

    def change_in_fog(weight):
        more = FIELDS, "steps=50", "validate_every=50", "learning_rate=0.002", f"capit.retention_weight={weight}"
        capit, network = method(tmp_path, *more, "capit.gan_weight=0")
        before = network.translate(unit_batch(fog), (64, 64), 1.0)[0]
        tuned = Trainer(config(*more), network, capit, Ranks(0, 1, before.device), tmp_path / str(weight)).run()[0]
        return (tuned.translate(unit_batch(fog), (64, 64), 1.0)[0] - before).abs().mean().item()

    assert change_in_fog(10) < 0.5 * change_in_fog(0)


def without_export(*words):
    code = "import sys, offline_training.run as run; "
    code += "run.export_model = run.summary.evaluate_test_split = lambda *_: ''; "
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
from offline_training import summary
summary.evaluate_test_split = lambda *_: ""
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
