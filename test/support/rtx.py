import pytest

from weather_i2i_ros.inference.engine_build import build_engine


def build_with_rtx(graph, shape):
    """NVIDIA's real parser and builder, which need no GPU once a compute capability is named."""
    pytest.importorskip("tensorrt_rtx_libs")
    trt = pytest.importorskip("tensorrt_rtx_bindings")

    def name_a_gpu(config):
        config.num_compute_capabilities = 1
        assert config.set_compute_capability(trt.ComputeCapability.SM86, 0)

    return build_engine(trt, graph, shape, strongly_typed=True, configure=name_a_gpu)
