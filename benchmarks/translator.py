"""Translator against CLAHE, gamma, the learned rivals, and the 9-block ResNet generator of CUT and CAPIT."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import rivals
import torch
from common import bonnet_mask, foggy_frames, median_ms, parser, print_machine
from torch import nn

from weather_i2i_ros import Group, Translator, WeatherError
from weather_i2i_ros.evaluation.baselines import clahe, gamma
from weather_i2i_ros.inference.selection import GPU_BACKENDS
from weather_i2i_ros.memory import keep_freed_frames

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


def timed(correct: Callable[[np.ndarray], np.ndarray], frames: list[np.ndarray], repeats: int) -> float:
    return median_ms(lambda number: correct(frames[number % len(frames)]), repeats)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--others", type=Path, help="holds clones of the learned rivals; see quality.py")
    arguments = options.parse_args()
    keep_freed_frames()
    print_machine()
    ours = {}
    for backend in ("cpu", *GPU_BACKENDS):
        try:
            ours[f"Translator, {backend}"] = Translator(backend=backend)
        except WeatherError as error:
            print(f"not measured: {error}")
    classic = {"CLAHE on YCrCb": rivals.clahe_on_luma, "CLAHE on Lab": clahe, "gamma": gamma}
    learned = rivals.learned(arguments.others) if arguments.others else {}
    for shape in SHAPES:
        frames = [frame.pixels for frame in foggy_frames(arguments.frames, shape, 20)]
        cpu = ours["Translator, cpu"]
        rig = {"with a mask": cpu.for_camera(mask=bonnet_mask(shape)), "in a group": cpu.stream(Group())}
        times = {name: timed(correct, frames, 150) for name, correct in (ours | rig | classic).items()}
        times |= {name: timed(correct, frames, 3) for name, correct in learned.items() if shape == (1080, 1920)}
        cells = (f"{name} {took:.2f} ({took / times['Translator, cpu']:.1f})" for name, took in times.items())
        print(f"{shape[1]}x{shape[0]}, ms (and as a multiple of ours on the CPU): {'; '.join(cells)}")
    print(f"ResNet generator, 512x288, CPU: {baseline_ms():.0f} ms")


if __name__ == "__main__":
    main()
