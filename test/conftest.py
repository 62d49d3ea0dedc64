import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from weather_i2i_ros import Translator
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.inference.model import DEFAULT_MODEL
from weather_i2i_ros.node.transport import confine_to_loopback

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
confine_to_loopback()

# Files whose tests share one of pytest-xdist's workers: those that use DDS, and those that share a training run.
TOGETHER = {
    "dds": ("node", "test_verbs.py", "test_faults.py", "test_doctor.py"),
    "guided": ("test_weather.py", "test_guided.py"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        shared = (group for group, names in TOGETHER.items() if {item.path.name, item.path.parent.name} & set(names))
        item.add_marker(pytest.mark.xdist_group(next(shared, item.path.name)))


@pytest.fixture(autouse=True)
def own_engine_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WEATHER_I2I_CACHE", str(tmp_path / "engine_cache"))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("WEATHER_I2I_DATA"):
        pytest.skip("WEATHER_I2I_DATA does not name the folder of real photographs and bags")
    return Path(os.environ["WEATHER_I2I_DATA"])


@pytest.fixture(scope="session")
def translator():
    return Translator(backend="cpu")


@pytest.fixture(scope="session")
def drive():
    return Drive((180, 320))


@pytest.fixture
def fog(drive):
    return drive.frame(1, fog=1).pixels


@pytest.fixture
def day(drive):
    return drive.frame(1).pixels


@pytest.fixture
def model_copy(tmp_path):
    return Path(shutil.copytree(DEFAULT_MODEL, tmp_path / "model"))


@pytest.fixture
def gpu(monkeypatch):
    """A simulated GPU behind the TensorRT back end."""
    from weather_i2i_ros.inference import cuda_stream, engine_build, selection

    from support.simulated_gpu import SimulatedGpu

    simulated, module = SimulatedGpu(), "weather_i2i_ros.inference.tensorrt_engine"
    monkeypatch.setitem(sys.modules, "tensorrt", simulated.tensorrt)
    monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setattr(cuda_stream, "cudart", simulated)
    monkeypatch.setattr(engine_build, "build_engine", simulated.build_engine)
    monkeypatch.setattr(engine_build, "trt_logger", lambda _: None)
    monkeypatch.setattr(selection, "require_driver", lambda: None)
    monkeypatch.setattr(selection, "GPU_BACKENDS", {"tensorrt": selection.GPU_BACKENDS["tensorrt"]})
    yield simulated
    simulated.may_build.set()
    sys.modules.pop(module, None)


@pytest.fixture(scope="session")
def guided_run(tmp_path_factory):
    """A whole model-guided run, with its data in the folder `data` beside it."""
    from offline_training.config import load_config
    from offline_training.run import train

    from support.guided import TINY, write_domains

    folder = tmp_path_factory.mktemp("guided")
    return train(load_config("dirt-small", TINY), write_domains(folder / "data"), folder / "run").parent
