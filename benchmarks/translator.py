"""Translator against the 9-block ResNet generator of CUT and CAPIT, both under ONNX Runtime."""

import cv2
import numpy as np
import onnxruntime
import torch
from common import foggy_frames, median_ms, parser, print_machine
from torch import nn

from weather_i2i_ros import Translator, WeatherError
from weather_i2i_ros.inference.selection import GPU_BACKENDS

BASELINE_SHAPE = 288, 512
SHAPES = (240, 320), (376, 1241), (720, 1280), (1080, 1920), (2160, 3840)


def normed(conv: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(conv, nn.InstanceNorm2d(conv.out_channels))


def same(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(normed(same(256, 256, 3)), nn.ReLU(), normed(same(256, 256, 3)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.body(x)


def baseline_ms() -> float:
    """The network alone, with ONNX Runtime's defaults: no resizing or conversion is charged to it."""
    down = [same(3, 64, 7), nn.Conv2d(64, 128, 3, 2, 1), nn.Conv2d(128, 256, 3, 2, 1)]
    up = [nn.ConvTranspose2d(width, width // 2, 3, 2, 1, 1) for width in (256, 128)]
    network = nn.Sequential(
        *(nn.Sequential(normed(conv), nn.ReLU()) for conv in down),
        *(Residual() for _ in range(9)),
        *(nn.Sequential(normed(conv), nn.ReLU()) for conv in up),
        same(64, 3, 7),
        nn.Tanh(),
    ).eval()
    image = np.random.default_rng(0).random((1, 3, *BASELINE_SHAPE), np.float32)
    program = torch.onnx.export(network, (torch.from_numpy(image),), input_names=["image"], verbose=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cv2.getNumberOfCPUs()
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString(), options)
    return median_ms(lambda _: session.run(None, {"image": image}), 7)


def main() -> None:
    source = parser(__doc__).parse_args().frames
    print_machine()
    baseline = baseline_ms()
    print(f"ResNet generator, 512x288, CPU: {baseline:.0f} ms")
    for backend in ("cpu", *GPU_BACKENDS):
        try:
            translator = Translator(backend=backend)
        except WeatherError as error:
            print(f"not measured: {error}")
            continue
        for shape in SHAPES:
            frames = [frame.pixels for frame in foggy_frames(source, shape, 20)]
            took = median_ms(lambda n, t=translator, f=frames: t(f[n % len(f)]), 200)
            print(f"Translator, {shape[1]}x{shape[0]}, {backend}: {took:.2f} ms, {baseline / took:.0f} times as fast")


if __name__ == "__main__":
    main()
