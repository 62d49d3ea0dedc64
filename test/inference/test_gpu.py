"""These need a CUDA GPU, and skip without one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from weather_i2i_ros import Translator
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.errors import BackendError
from weather_i2i_ros.inference.selection import GPU_BACKENDS

from support.pictures import difference


@pytest.fixture(scope="module", params=list(GPU_BACKENDS))
def on_gpu(request):
    try:
        return Translator(backend=request.param)
    except BackendError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("shape", [(1080, 1920), (376, 1241)])
def test_a_stream_matches_the_cpu_when_built_on_another_thread(on_gpu, translator, shape):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(on_gpu.selection.prepare, shape).result()
    drive, ours, cpu = Drive(shape), on_gpu.stream(), translator.stream()
    for number, weather in enumerate([{"fog": 1}] * 3 + [{"dusk": 1}] * 3 + [{}]):
        frame = drive.frame(number / 30, **weather).pixels
        assert difference(ours(frame), cpu(frame)).mean() < 1


@pytest.mark.parametrize("level", [0, 255])
def test_flat_frames_stay_finite_in_fp16(on_gpu, translator, level):
    frame = np.full((376, 1241, 3), level, np.uint8)
    assert difference(on_gpu(frame), translator(frame)).max() <= 4


def test_auto_takes_the_gpu(on_gpu):
    assert Translator().selection.prepare((2160, 3840)).name in GPU_BACKENDS
