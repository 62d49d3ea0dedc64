"""LPIPS, PSNR and SSIM, against a reference that is aligned to the pixel."""

import warnings
from collections.abc import Iterator
from importlib import resources
from typing import Any

import cv2
import lpips
import numpy as np
import torch
from skimage.metrics import structural_similarity

from weather_i2i_ros.evaluation.sample import Sample
from weather_i2i_ros.evaluation.task import Ratio, Task
from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.perception.pretrained import best_device, frozen, unit_batch

VGG = "vgg16.tv_in1k"
LPIPS_WIDTH = 384
MIN_SIDE = 32
MAX_PSNR = 60.0  # What identical frames score.


def lpips_network() -> Any:
    """lpips' own linear weights, on the same VGG from the hub."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network = lpips.LPIPS(net="vgg", pnet_rand=True, pretrained=False, verbose=False)
    # The package's own file predates the zip format, which PyTorch 2.16 requires for `weights_only`.
    with resources.files(lpips).joinpath("weights/v0.1/vgg.pth").open("rb") as file:
        network.load_state_dict(torch.load(file, "cpu", weights_only=False), strict=False)
    weights = frozen(VGG).features.state_dict()
    network.net.load_state_dict({key: weights[key.partition(".")[2]] for key in network.net.state_dict()})
    return network.eval().to(best_device(), memory_format=torch.channels_last)


class Fidelity:
    def __init__(self) -> None:
        self._network = lpips_network()
        self._lpips, self._psnr, self._ssim = Ratio(), Ratio(), Ratio()

    def add(self, sample: Sample) -> None:
        if sample.reference is None or sample.reference.rgb.shape != sample.raw.shape:
            return
        truth = sample.reference.rgb
        if min(at_width(truth, LPIPS_WIDTH).shape[:2]) < MIN_SIDE:
            return

        def small(rgb: Array) -> torch.Tensor:
            return unit_batch(at_width(rgb, LPIPS_WIDTH))

        with torch.inference_mode():
            batch = torch.cat([small(rgb) for rgb in sample.images.values()])
            distances = self._network(batch, small(truth), normalize=True).flatten().tolist()
        for (method, rgb), distance in zip(sample.images.items(), distances, strict=True):
            self._lpips.add(method, sample.number, distance)
            self._psnr.add(method, sample.number, min(cv2.PSNR(rgb, truth), MAX_PSNR))
            pair = rgb.astype(np.float32), truth.astype(np.float32)
            self._ssim.add(method, sample.number, structural_similarity(*pair, channel_axis=2, data_range=255))

    def tasks(self) -> Iterator[Task]:
        if self._psnr:
            yield self._psnr.task("psnr", "PSNR", "dB", "At full size.")
            yield self._ssim.task("ssim", "SSIM", "", "At full size, by scikit-image.")
            note = f"At {LPIPS_WIDTH} pixels wide, on timm/{VGG}."
            yield self._lpips.task("lpips", "LPIPS", "", note, higher_is_better=False)
