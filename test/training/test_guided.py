import itertools

import cv2
import numpy as np
import pytest
import torch
import yaml
from torch import nn

from offline_training.config import load_config
from offline_training.engine.frames import Frames, stacked
from offline_training.engine.ranks import Ranks
from offline_training.methods.guided import pipeline
from offline_training.methods.guided.distance import FeatureDistance, lost_structure
from offline_training.methods.guided.domains import Domains
from offline_training.methods.guided.guidance import guidance_map, where_allowed
from offline_training.methods.guided.method import GuidedMethod, target_discriminator
from offline_training.methods.guided.soiling import Soiling, SoilingMethod
from offline_training.methods.guided.styles import StyleSpace
from offline_training.networks.build import build_generator
from offline_training.networks.discriminator import Discriminator
from offline_training.networks.styled import STYLE_SIZE, Styled
from offline_training.run import train
from weather_i2i_ros import Occlusion, Translator, WeatherError
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.inference.fields_torch import apply_fields

from support.guided import TINY, write_domains
from support.pictures import difference, save
from support.rtx import build_with_rtx

MUNIT = "generator={kind: munit, channels: 4, downsamplings: 2, blocks: 1}"
SKIP_MUNIT = MUNIT.replace("}", ", skip_connection: true}")


@pytest.fixture(scope="module")
def domains(tmp_path_factory):
    return write_domains(tmp_path_factory.mktemp("domains"))


def test_one_config_runs_every_stage_and_learns_the_look(guided_run, drive):
    assert yaml.safe_load((guided_run / "parameters.yaml").read_text())["kind"] == "dirt"
    assert {"parameters_fit.html", "guidance.png"} < {path.name for path in guided_run.iterdir()}
    day, dusk = drive.frame(14).pixels, drive.frame(14, dusk=1).pixels
    for folder in ("model", "entangled/model"):
        assert difference(Translator(guided_run / folder)(day), dusk).mean() < 0.6 * difference(day, dusk).mean()
    assert build_with_rtx(Translator(guided_run / "model").model.frame_path, (1, 720, 1280, 3))


WARM, COOL = (0.9, 0.7, 0.55), (0.55, 0.7, 0.9)


@pytest.fixture(scope="module")
def through_fog(tmp_path_factory):
    """Entangled and guided painters. The target is the drive in a warm light or a cool one, and always in fog."""
    folder, drive = tmp_path_factory.mktemp("fog"), Drive((64, 64))
    for number in range(20):
        save(folder / f"source/{number}.png", drive.frame(number).pixels)
        lit = (drive.frame(number + 0.5).pixels * (WARM, COOL)[number % 2]).astype(np.uint8)
        save(folder / f"target/{number}.png", Occlusion("fog", beta=0.02)(lit))
    settings = "guided.estimator=none", "guided.parameters={beta: 0.02}"
    config = load_config("fog-small", [*TINY, *settings])
    generators = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "export_model", lambda generator, *_: generators.append(generator))
        generators.append(pipeline.Stages(config, folder, folder / "run", Ranks(0, 1, torch.device("cpu"))).run()[0])
    return stacked([drive.frame(20.3).pixels]), Domains.under(folder, config), *generators


@torch.no_grad()
def painted(generator, image, style):
    return apply_fields(image, *generator.styled_fields(image, style))


def test_the_baseline_paints_the_targets_fog_and_the_guided_generator_only_its_light(through_fog):
    image, _domains, *generators = through_fog
    entangled, guided = (painted(generator, image, torch.zeros(1, STYLE_SIZE)) for generator in generators)
    clear = image * torch.tensor([WARM, COOL]).mean(0)[:, None, None]
    foggy = Occlusion("fog", beta=0.02).differentiable(clear)[0]
    error = nn.functional.l1_loss
    assert error(entangled, foggy) < 0.7 * error(entangled, clear)
    assert error(guided, clear) < 0.7 * min(error(guided, foggy), error(image, clear))


def test_a_real_frames_style_gives_that_frames_light(through_fog):
    image, data, _entangled, guided = through_fog
    space = StyleSpace([data.target.tensors(data.target.train)[0]])
    warm, cool = (painted(guided, image, space.encode(data.target.tensors([n])[0])) for n in data.target.held_out)
    red, _green, blue = (warm - cool).mean((0, 2, 3))
    assert red - blue > 0.1


def test_the_score_is_lowest_for_the_targets_look_under_its_occlusion(domains):
    config, drive = load_config("dirt-small", TINY), Drive((64, 114))
    data, dirt = Domains.under(domains, config), Occlusion("dirt")
    distance = FeatureDistance([data.target.tensors(data.target.train)[0]])
    day, dusk = (stacked([drive.frame(n + 0.2, dusk=amount).pixels for n in range(10)]) for amount in (0, 1))
    right = dirt.differentiable(dusk)[0]
    wrong = dusk, dirt.differentiable(right, draw=1)[0], dirt.differentiable(day)[0], right.flip(1)
    assert distance([right]) < min(distance([images]) for images in wrong)


class Planted(Styled):
    """Gives the warm light, and `detail` times the camera's detail. At the working size, all of them are right."""

    def __init__(self, detail):
        super().__init__()
        self.detail = detail

    def styled_fields(self, image, _style):
        light = torch.tensor(WARM)[:, None, None].expand_as(image)
        return light * self.detail, image * light * (1 - self.detail)


def test_the_right_look_with_ruined_detail_does_not_beat_the_untranslated_frames(tmp_path):
    source, target = (Drive((144, 256)).frame(seconds).pixels for seconds in (0, 0.5))
    for number in range(10):
        save(tmp_path / f"source/{number}.png", source)
        save(tmp_path / f"target/{number}.png", (target * WARM).astype(np.uint8))
    config = load_config("fog-small", [*TINY, "validation_size=1"])
    method = GuidedMethod(config, Domains.under(tmp_path, config), Planted(1), None)
    right, blurred, harsh = (method.validate(Planted(detail))["score"] for detail in (1, 0.2, 4))
    assert right < method.baselines()["untranslated"]["score"] < min(blurred, harsh)


def test_only_a_generator_without_a_guide_may_paint_over_a_little(domains, monkeypatch):
    monkeypatch.setattr("offline_training.methods.guided.method.lost_structure", lambda *_: 0.08)
    config = load_config("dirt-small", [*TINY, "validation_size=1"])
    data = Domains.under(domains, config)
    free, charged = (
        GuidedMethod(config, data, Planted(1), guide).validate(Planted(1)) for guide in (None, lambda images, _: images)
    )
    assert free["score"] == free["distance"] == charged["distance"] < charged["score"]


def test_structure_is_lost_to_blur_and_noise_and_not_to_light():
    images = stacked([Drive((144, 256)).frame(0).pixels])
    dimmed = 0.1 * images * torch.tensor(WARM)[:, None, None] * torch.linspace(0.5, 1, 256) + 0.2
    blurred = nn.functional.avg_pool2d(images, 5, 1, 2, count_include_pad=False)
    noisy = images + 0.1 * torch.randn(images.shape, generator=torch.Generator().manual_seed(0))
    assert lost_structure(images, dimmed) < 0.03
    assert min(lost_structure(images, result) for result in (blurred, noisy, 0 * images)) > 0.15
    assert lost_structure(0 * images, 0 * images) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("generator", [MUNIT, SKIP_MUNIT])
def test_the_discriminator_is_shown_what_munit_serves(domains, generator, monkeypatch):
    monkeypatch.setattr("offline_training.methods.guided.method.STYLE_0_SHARE", 1)
    config, shown = load_config("dirt-small", [*TINY, generator, "guided.diversity_weight=0"]), []
    network = build_generator(config.generator, styled=True)
    nn.init.normal_(network.last.weight, std=0.1)
    data = Domains.under(domains, config)
    method = GuidedMethod(config, data, network, lambda images, _depth: shown.append(images) or images)
    method.losses(network, batch := method.batch(np.random.default_rng(0)))
    assert torch.allclose(shown[0], method.translate(network, batch.source)[0], atol=1e-4)


def test_the_munit_presets_discriminator_learns_on_features_and_on_pixels():
    discriminator = target_discriminator(load_config("dirt", ["guided.critic_channels=2"]))
    views = discriminator.scale_inputs(torch.rand(1, 3, 64, 64))
    assert [view.shape[1] for view in views] == [64, 128, 3, 3, 3]
    sum(scores.mean() for scores in discriminator(views)).backward()
    assert all(parameter.grad is not None for parameter in discriminator.parameters())
    assert guidance_map(discriminator.requires_grad_(False), [torch.rand(1, 3, 64, 64)]).max() > 0


def test_munit_with_a_skip_connection_starts_with_the_cameras_picture(day):
    network, frames = build_generator(load_config("dirt-small", [SKIP_MUNIT]).generator), stacked([day])
    with torch.no_grad():
        assert (network.translate(frames, (64, 64), 1.0)[0] - frames).abs().max() < 0.05


@pytest.mark.parametrize(("source", "target", "zoom"), [(720, 720, 4.5), (720, 128, 2), (128, 720, 2), (32, 720, 1)])
def test_validation_is_as_large_as_both_cameras_allow(tmp_path, source, target, zoom):
    for (domain, tall), number in itertools.product((("source", source), ("target", target)), range(10)):
        save(tmp_path / f"{domain}/{number}.jpg", np.full((tall, tall * 16 // 9, 3), 20 * number, np.uint8))
    batch = Domains.under(tmp_path, load_config("fog-small", TINY)).held_out(0)
    for images in (batch.source, batch.target):
        assert images.shape[2] == pytest.approx(64 * zoom, abs=1) and images.mean() == pytest.approx(180 / 255)


def test_an_untrained_generator_scores_as_the_untranslated_frames_do(domains):
    config = load_config("dirt-small", TINY)
    network, data = build_generator(config.generator, styled=True), Domains.under(domains, config)
    method = GuidedMethod(config, data, network, lambda images, _depth: images * torch.rand(()))
    with torch.no_grad():
        assert method.validate(network)["score"] == pytest.approx(method.baselines()["untranslated"]["score"], rel=1e-3)


def test_the_soilings_cycle_trains_both_translators(domains):
    config = load_config("dirt-small", TINY)
    soiling, frames = Soiling(), Frames(domains / "target", 64, 64, masks=domains / "target_masks")
    method = SoilingMethod(config, frames)
    method.losses(soiling, method.batch(np.random.default_rng(0))).terms["cycle"].backward()
    assert all(p.grad.any() for part in (soiling.translator, method.auxiliary) for p in part.parameters())


def test_a_style_is_fixed_and_no_frame_depends_on_the_last(guided_run, drive, day):
    first, second = (Translator(guided_run / "model", style=style) for style in (1, 2))
    assert difference(first(day), second(day)).max() > 0
    stream = first.stream()
    stream(drive.frame(0.9).pixels)
    assert np.array_equal(stream(day), Translator(guided_run / "model", style=1)(day))
    for model, style, cause in [(None, 1, "no styles"), (guided_run / "model", -1, "0 or more")]:
        with pytest.raises(WeatherError, match=cause):
            Translator(model, style=style)


def test_munit_under_the_gan_guide_is_served_too(domains, tmp_path, day):
    config = load_config("dirt-small", [*TINY, SKIP_MUNIT, "guided.guide=gan", "steps=4"])
    served = Translator(train(config, domains, tmp_path / "run"), style=3)
    assert served(day).shape == day.shape
    assert (tmp_path / "run/soiling/checkpoint.safetensors").exists()
    assert build_with_rtx(served.model.frame_path, (1, 720, 1280, 3))


def test_finished_stages_are_not_done_again(guided_run, tmp_path, monkeypatch):
    monkeypatch.setattr("offline_training.run.export_model", lambda *_: None)
    monkeypatch.setattr(pipeline, "export_model", None)
    monkeypatch.setattr(pipeline.regression, "estimate", None)
    config = load_config("dirt-small", [*TINY, "steps=2", "guided.gamma=1", f"guided.reuse={guided_run}"])
    train(config, guided_run.parent / "data", tmp_path)
    monkeypatch.setattr(pipeline, "guidance_map", None)
    train(config, guided_run.parent / "data", tmp_path)
    assert (tmp_path / "parameters.yaml").read_text() == (guided_run / "parameters.yaml").read_text()


@pytest.mark.parametrize(("preset", "estimated"), [("raindrops-small", True), ("composite-small", False)])
def test_the_papers_estimator_as_a_stage(domains, tmp_path, monkeypatch, preset, estimated):
    monkeypatch.setattr("offline_training.run.export_model", lambda *_: None)
    monkeypatch.setattr(pipeline, "export_model", lambda *_: None)
    monkeypatch.setattr(pipeline.adversarial, "SAMPLES", 1)
    config = load_config(preset, [*TINY, "steps=2", "guided.estimator=adversarial"])
    train(config, domains, tmp_path)
    found = yaml.safe_load((tmp_path / "parameters.yaml").read_text())
    assert (Occlusion(**found).occluder != Occlusion(config.guided.kind).occluder) == estimated


@pytest.mark.parametrize("generator", ["seed=0", MUNIT])
def test_what_the_guide_hides_teaches_the_generator_nothing(domains, generator):
    config = load_config("dirt-small", [*TINY, generator])
    network, data = build_generator(config.generator, styled=True), Domains.under(domains, config)
    for guide, learns in ((None, True), (lambda images, _depth: images * 0, False)):
        method = GuidedMethod(config, data, network, guide)
        loss = method.losses(network, method.batch(np.random.default_rng(0))).terms["gan_target"]
        gradients = torch.autograd.grad(loss, list(network.parameters()), allow_unused=True)
        assert any(gradient is not None and gradient.any() for gradient in gradients) == learns


def test_the_guidance_map_is_high_where_the_domains_differ():
    torch.manual_seed(0)
    discriminator = Discriminator(1, 4, 2, normalised=False)
    optimiser = torch.optim.Adam(discriminator.parameters(), 2e-3)

    def frames(road):
        images = 0.5 + 0.05 * torch.randn(4, 3, 128, 64)
        images[:, 0, 96:] += road
        return images

    for _, (road, real) in itertools.product(range(60), ((-0.3, 0), (0.3, 1))):
        optimiser.zero_grad()
        sum(
            (scores - real).square().mean() for scores in discriminator(discriminator.scale_inputs(frames(road)))
        ).backward()
        optimiser.step()
    guidance = guidance_map(discriminator.requires_grad_(False), (frames(-0.3) for _ in range(3)))
    assert guidance[12:].mean() > guidance[:8].mean() + 0.3
    # Where no place differs more than another, the paper's gamma excludes none.
    assert guidance_map(discriminator, (frames(0) for _ in range(3))).max() < 0.75
    assert not any(module._forward_hooks for module in discriminator.modules() if isinstance(module, nn.LeakyReLU))


@pytest.mark.parametrize(("gamma", "expected"), [(0, [0, 0, 0]), (0.75, [1, 1, 0]), (1, [1, 1, 1])])
def test_gamma_runs_from_nowhere_to_everywhere(gamma, expected):
    guide = where_allowed(lambda images, _depth: images + 1, torch.tensor([[0, 0.5, 1]]), gamma)
    assert guide(torch.zeros(1, 3, 1, 3), torch.zeros(0))[0, 0, 0].tolist() == expected


@pytest.mark.parametrize("generator", ["seed=0", MUNIT])
def test_a_round_drop_is_round_where_the_guide_is_rendered(tmp_path, generator):
    for domain, number in itertools.product(("source", "target"), range(10)):
        tall, wide = (180, 320) if number else (240, 200)
        disc = cv2.circle(np.zeros((tall, wide, 3), np.uint8), (wide // 2, tall // 2), 40, (255, 255, 255), -1)
        save(tmp_path / f"{domain}/{number}.png", disc)
    config, shapes = load_config("dirt-small", [*TINY, generator]), []
    network, data = build_generator(config.generator, styled=True), Domains.under(tmp_path, config)
    for rgb in data.source.rgb + data.target.rgb:
        wide, tall = cv2.boundingRect(rgb[..., 0] // 128)[2:]
        assert rgb.shape == (64, 114, 3) and abs(wide - tall) <= 1
    method = GuidedMethod(config, data, network, lambda images, _depth: shapes.append(images.shape[2:]) or images)
    method.losses(network, method.batch(np.random.default_rng(0)))
    assert shapes == [(64, 114)]


@pytest.mark.parametrize("generator", ["seed=0", MUNIT])
def test_source_and_target_may_differ_in_shape(tmp_path, generator):
    for (domain, shape), number in itertools.product((("source", (90, 120)), ("target", (50, 170))), range(10)):
        save(
            tmp_path / f"{domain}/{number}.png",
            np.random.default_rng(number).integers(256, size=(*shape, 3), dtype="u1"),
        )
    config = load_config("dirt-small", [*TINY, generator, "steps=1", "guided.guide=none"])
    pipeline.Stages(config, tmp_path, tmp_path / "run", Ranks(0, 1, torch.device("cpu"))).run()
    assert cv2.imread(str(tmp_path / "run/pictures/0.jpg")).shape == (64, 3 * 85, 3)


def test_fog_takes_the_sources_depth(tmp_path):
    data = write_domains(tmp_path)
    (data / "source_depth").mkdir()
    for path in (data / "source").iterdir():
        cv2.imwrite(str(data / "source_depth" / path.name), np.full((9, 16), 7000, np.uint16))
    batch = Domains.under(data, load_config("fog-small", TINY[:2])).batch(2, np.random.default_rng(0))
    opacity = Occlusion("fog", beta=0.1).differentiable(batch.source, depth=batch.depth)[1]
    assert opacity.numpy() == pytest.approx(1 - np.exp(-0.7), abs=1e-4)


@pytest.mark.parametrize("kind", ["raindrops", "dirt", "composite", "fog"])
def test_each_task_has_both_sizes(kind):
    paper, laptop = load_config(kind), load_config(f"{kind}-small")
    assert (paper.name, laptop.name) == (kind, f"{kind}-small")
    assert (paper.generator.kind, laptop.generator.kind) == ("munit", "fields")
    assert (paper.guided.kind, laptop.guided.kind, paper.guided.gamma) == (kind, kind, 1)
    with torch.device("meta"):
        assert 12e6 < sum(parameter.numel() for parameter in build_generator(paper.generator).parameters()) < 15e6


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("guided.parameters={sigmaa: 2}", "did you mean 'sigma'"),
        ("guided.gamma=2", "gamma must be"),
        ("generator.kind=pix2pixhd", "cannot train"),
        ("guided.reuse=nowhere", "no folder entangled"),
        ("seed=0", "it has no source"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(tmp_path, capsys, setting, cause):
    assert main(["train", "dirt-small", "--data", str(tmp_path), "--out", str(tmp_path / "run"), "--set", setting]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
