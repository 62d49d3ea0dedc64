import os

import pytest

from weather_i2i_ros import Translator
from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.inference import model

from support.pictures import load, save

FILES = model.CARD, model.NETWORK, model.FRAME_PATH, model.PROBE, model.EXPECTED


def test_the_packaged_model_is_small_credited_and_names_no_machine():
    assert sum(path.stat().st_size for path in model.DEFAULT_MODEL.iterdir()) < 5e6
    default = model.load_model()
    assert {credit.licence for credit in default.card.training_data} == {"MIT", "CC BY 4.0"}
    assert b"site-packages" not in default.network + default.frame_path


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(model_copy, name):
    (model_copy / name).unlink()
    with pytest.raises(ModelError, match=name):
        Translator(model_copy)


def test_a_cut_network(model_copy):
    os.truncate(model_copy / model.NETWORK, 5000)
    with pytest.raises(ModelError, match=r"cannot load network\.onnx"):
        Translator(model_copy)


def test_a_model_that_misses_its_probe_is_not_served(model_copy):
    save(model_copy / model.EXPECTED, load(model_copy / model.PROBE))
    with pytest.raises(ModelError, match="does not reproduce"):
        Translator(model_copy)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format_version: 2", "format_version: 9\nfuture: 1", "format version 9"),
        ("format_version: 2", "format_version: 1", "curves needs format_version 2"),
        ("width:", "widht:", "did you mean 'width'"),
        ("kind: curves", "kind: magic", "kind must be"),
        ("name: default\n", "", "'name' is missing"),
        ("name: default", "name: !!python/name:os.system", "cannot read"),
    ],
)
def test_bad_cards(model_copy, old, new, cause):
    card = model_copy / model.CARD
    card.write_text(card.read_text().replace(old, new, 1))
    with pytest.raises(ModelError, match=cause):
        Translator(model_copy)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_card_saved_on_windows(model_copy, encoding):
    card = model_copy / model.CARD
    card.write_bytes(card.read_text().replace("\n", "\r\n").encode(encoding))
    assert model.load_model(model_copy).card == model.load_model().card


def test_a_run_folder_points_to_its_model(model_copy):
    with pytest.raises(ModelError, match=r"try .*model"):
        Translator(model_copy.parent)
