import numpy as np
import pytest
import torch
import transformers

from offline_training.config import load_config
from offline_training.methods.adapt.teachers import load_teacher
from offline_training.run import train
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.images.frame import at_width
from weather_i2i_ros.perception.labels import CocoLabels
from weather_i2i_ros.perception.pretrained import normalised, unit_batch

from support.pictures import load, save

SMALL = (
    "steps=60 learning_rate=0.002 capit.critic_backbone='' capit.critic_channels=4 capit.select_by=l1 adapt.width=96"
)
SMALL += " width=64 height=64 capit.frame_width=96 capit.frame_height=64 capit.crop_width=64 capit.crop_height=48"


def test_a_model_adapts_to_what_the_users_own_teacher_wants(tmp_path, drive, monkeypatch):
    for number in range(20):
        save(tmp_path / f"adverse/{number}.png", drive.frame(number, dusk=1).pixels)
        save(tmp_path / f"sunny/x{number}.png", drive.frame(number / 3).pixels)
    (tmp_path / "mine.py").write_text(
        "def loss(translated, raw, boxes):\n    return 20 * (translated.mean() - 0.3).abs()\n"
    )
    exported = []
    monkeypatch.setattr("offline_training.run.export_model", lambda generator, *_: exported.append(generator))
    config = load_config("adapt", [*SMALL.split(), f"adapt.teacher={tmp_path}/mine.py:loss"])
    train(config, tmp_path, tmp_path / "run")
    result = exported[0].translate(unit_batch(drive.frame(30, dusk=1).pixels), config.shape, config.reach)[0]
    assert result.mean().item() == pytest.approx(0.3, abs=0.04)


def test_paired_losses_are_refused():
    with pytest.raises(WeatherError, match="adapt has no pairs"):
        load_config("adapt", ["capit.l1_weight=1"])


@pytest.mark.parametrize("labelled", [False, True])
def test_detr_prefers_a_frame_to_its_mirror_image_and_sends_gradient(data, labelled):
    path = sorted((data / "bdd/day_train").iterdir())[0]
    raw = unit_batch(rgb := at_width(np.ascontiguousarray(load(path)), 480))
    boxes = CocoLabels(data / "bdd/day_train.json", [path.name]).boxes(path.name, rgb.shape) if labelled else None
    teacher, frame = load_teacher("facebook/detr-resnet-50", "detection"), raw.clone().requires_grad_()
    loss = teacher(frame, raw, boxes)
    assert loss < teacher(raw.flip(3), raw, boxes)
    assert torch.autograd.grad(loss, frame)[0].abs().sum() > 0


def test_a_segmenter_is_held_to_what_it_saw(tmp_path, day):
    torch.manual_seed(0)
    small = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    config = transformers.SegformerConfig(**small, initializer_range=0.5)
    (model := transformers.SegformerForSemanticSegmentation(config).eval()).save_pretrained(tmp_path)
    transformers.SegformerImageProcessor().save_pretrained(tmp_path)
    teacher, raw = load_teacher(str(tmp_path), "segmentation"), unit_batch(day)
    changed = (1 - raw).requires_grad_()
    before, after = (model(normalised(image)).logits.softmax(1) for image in (raw, changed))
    sure = before > 0.7
    assert sure.any()
    loss = teacher(changed, raw, None)
    assert loss.item() == pytest.approx((-after[sure].log().sum() / sure[:, 0].numel()).item(), rel=1e-3)
    assert torch.autograd.grad(loss, changed)[0].abs().sum() > 0
