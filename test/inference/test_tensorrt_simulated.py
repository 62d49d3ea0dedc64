"""The TensorRT back end's own logic, on a simulated GPU. test_gpu.py runs it on a real one."""

import gc
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

from weather_i2i_ros import Translator
from weather_i2i_ros.cli.main import main
from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.inference import selection
from weather_i2i_ros.inference.engine_cache import cache_folder
from weather_i2i_ros.inference.model import load_model

from support.pictures import difference
from support.tensorrt_rules import broken_rules


def engine(model=None):
    return Translator(model, backend="tensorrt")


def test_it_matches_the_cpu_when_built_on_another_thread(gpu, translator, fog, day):
    served = engine()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(served.selection.prepare, fog.shape[:2]).result()
    first = served(fog)
    assert difference(served(day), day).max() == 0
    assert difference(first, translator(fog)).mean() < 0.6


def test_the_cache_is_used_only_for_the_same_model_version_gpu_and_shape(gpu, fog, model_copy):
    engine(model_copy)(fog)
    engine()(fog)
    assert gpu.builds == [((1, 180, 320, 3), True)]
    engine()(fog[:100])
    gpu.name = b"Another"
    engine()(fog)
    gpu.tensorrt.__version__ = "10.3.0"
    engine()(fog)
    assert gpu.builds[-1] == ((1, 180, 320, 3), False)
    graph = onnx.load(model_copy / "frame_path.onnx")
    graph.doc_string = "new weights at an old path"
    onnx.save(graph, model_copy / "frame_path.onnx")
    engine(model_copy)(fog)
    assert len(gpu.builds) == 5


def test_a_model_exported_by_an_earlier_release_is_mended_for_the_engine(gpu, fog, model_copy):
    model = onnx.load(model_copy / "frame_path.onnx")
    model.graph.node.insert(0, onnx.helper.make_node("Shape", [model.graph.input[0].name], ["frame_size"]))
    onnx.save(model, model_copy / "frame_path.onnx")
    assert broken_rules(model.SerializeToString())
    engine(model_copy)(fog)
    plan = sys.modules["weather_i2i_ros.inference.tensorrt_engine"].cache_entry(load_model(model_copy), fog.shape[:2])
    assert broken_rules(plan.load()) == []  # A simulated engine is its graph.


@pytest.mark.parametrize("damage", ["cut", "foreign"])
def test_a_bad_cache_file_is_rebuilt(gpu, fog, damage):
    engine()(fog)
    engine()(fog[:100])
    small, large = sorted(cache_folder().glob("*.engine"))
    os.truncate(large, 1000) if damage == "cut" else small.replace(large)
    engine()(fog)
    assert len(gpu.builds) == 3


def test_a_failed_or_empty_call_never_returns_the_previous_frame(gpu, fog, day):
    served = engine()
    served(fog)
    gpu.failing = {"cudaStreamSynchronize"}
    with pytest.raises(BackendError, match="cudaStreamSynchronize failed with cudaErrorLaunchFailure"):
        served(day)
    gpu.failing, gpu.launches_nothing = set(), True
    with pytest.raises(BackendError, match="NaN"):
        served(day)


def test_buffers_are_freed(gpu, fog):
    (translator := engine())(fog)
    assert gpu.memory
    del translator
    gc.collect()
    assert not gpu.memory


def test_a_back_end_asked_for_by_name_never_falls_back(gpu, fog):
    gpu.wrong_picture = True
    with pytest.raises(BackendError, match=r"tensorrt .* does not reproduce"):
        engine()(fog)
    gpu.tensorrt.__version__ = "8.6.1"
    with pytest.raises(BackendError, match=r"older than 10\.3"):
        engine()


def test_auto_says_why_it_fell_to_the_cpu(gpu, fog, translator, caplog):
    gpu.wrong_picture = True
    with caplog.at_level(logging.WARNING):
        assert difference(Translator()(fog), translator(fog)).max() == 0
    assert "not using tensorrt: it does not reproduce" in caplog.text


@pytest.mark.parametrize(("times", "winner"), [([1.0, 3.0], "tensorrt"), ([3.0, 1.0], "cpu")])
def test_auto_takes_the_faster(gpu, monkeypatch, times, winner):
    measured = iter(times)
    monkeypatch.setattr(selection.Selection, "_time", lambda *_: next(measured))
    choice = Translator().selection.prepare((90, 160))
    assert (choice.name, choice.reason) == (winner, f"tensorrt takes {times[0]} ms and the CPU {times[1]} ms")


def test_build_engine_fills_the_cache(gpu, fog):
    assert main(["build-engine", "--size", "320x180", "64x48"]) == 0
    engine()(fog)
    assert [shape for shape, _ in gpu.builds] == [(1, 180, 320, 3), (1, 48, 64, 3)]
