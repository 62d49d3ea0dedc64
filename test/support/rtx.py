import pytest

from weather_i2i_ros.inference.engine_build import build_engine
from weather_i2i_ros.inference.tensorrt_graph import cast_before_shape

from support.tensorrt_rules import broken_rules


def build_with_rtx(graph, shape):
    """NVIDIA's real parser and builder, which need no GPU once a compute capability is named.

    They accept graphs that TensorRT 10.3 does not, so its rules are checked first.
    """
    graph = cast_before_shape(graph)
    assert broken_rules(graph) == []
    pytest.importorskip("tensorrt_rtx_libs")
    trt = pytest.importorskip("tensorrt_rtx_bindings")

    def name_a_gpu(config):
        config.num_compute_capabilities = 1
        assert config.set_compute_capability(trt.ComputeCapability.SM86, 0)

    return build_engine(trt, graph, shape, strongly_typed=True, configure=name_a_gpu)
