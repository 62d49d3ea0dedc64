"""Anyone's RGB-to-RGB ONNX generator, given a card."""

import numpy as np
import onnx
import onnx.parser
import pytest

from weather_i2i_ros import Translator
from weather_i2i_ros.errors import ModelError
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.probe import run_still
from weather_i2i_ros.inference.torch_cuda import TorchCuda

from support.rtx import build_with_rtx

ORANGE = np.full((90, 160, 3), (220, 130, 40), np.uint8)


def negative(folder, size="H, W", body="k = Constant<value = float {-1}>() y = Mul(x, k)"):
    text = f'<ir_version: 8, opset_import: ["" : 18]> g (float[1, 3, {size}] x) => (float[1, 3, {size}] y) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), folder / "network.onnx")
    card = "format_version: 1\nname: mine\nkind: image\nwidth: 64\nheight: 32\nvalue_range: [-1, 1]\n"
    (folder / "card.yaml").write_text(card)
    return folder


def test_on_the_cpu_and_in_pytorch(tmp_path):
    translator = Translator(negative(tmp_path))
    assert np.array_equal(translator(ORANGE), 255 - ORANGE)
    result = run_still(TorchCuda(translator.model, (90, 160), "cpu"), translator.model, Frame(ORANGE, bgr=True))
    assert np.array_equal(result.frame.pixels, 255 - ORANGE)
    assert build_with_rtx(translator.model.network, (1, 3, 32, 64))


def test_one_engine_serves_every_size(tmp_path, gpu):
    translator = Translator(negative(tmp_path), backend="tensorrt")
    for frame in (ORANGE, ORANGE[:50]):
        assert np.array_equal(translator(frame), 255 - frame)
    assert gpu.builds == [((1, 3, 32, 64), True)]


@pytest.mark.parametrize(("options", "cause"), [({"size": "8, 8"}, "dimensions"), ({"body": "y = Log(x)"}, "NaN")])
def test_a_network_that_does_not_fit_its_card_is_refused_at_once(tmp_path, options, cause):
    with pytest.raises(ModelError, match=cause):
        Translator(negative(tmp_path, **options))
