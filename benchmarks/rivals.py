"""Other people's corrections, as functions of an RGB frame. The learned ones run from clones of their code."""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from offline_training.engine.frames import stacked
from offline_training.engine.method import as_rgb

Correction = Callable[[np.ndarray], np.ndarray]

ZERO_DCE_SCALE = 12  # Its authors' reduction of the frame, for the network.
NEGLIGIBLE = 1e-12  # AOD-Net has weights so small that a CPU takes twenty times as long over their products.


def clahe_on_luma(rgb: np.ndarray) -> np.ndarray:
    """The fastest form of CLAHE: YCrCb is much cheaper to reach than Lab."""
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)
    cv2.insertChannel(cv2.createCLAHE(2.0, (8, 8)).apply(cv2.extractChannel(planes, 0)), planes, 0)
    return cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)


def _correction(network: torch.nn.Module, weights: Path, call: Callable[[torch.Tensor], torch.Tensor]) -> Correction:
    stored = torch.load(weights, "cpu", weights_only=False)  # Older than the zip format; the clone's code runs anyway.
    network.load_state_dict({name: stored.get(name, stored.get(f"enhance.{name}")) for name in network.state_dict()})
    for weight in network.state_dict().values():
        weight[weight.abs() < NEGLIGIBLE] = 0
    network.eval().requires_grad_(False).to(memory_format=torch.channels_last)
    return lambda rgb: as_rgb(call(stacked([rgb]))[0])


def sci(clone: Path) -> Correction:
    """vis-opt-group/SCI, with its `medium` weights."""
    sys.path.append(str(clone))
    illumination = runpy.run_path(str(clone / "model.py"))["EnhanceNetwork"](layers=1, channels=3)
    return _correction(illumination, clone / "weights/medium.pt", lambda images: images / illumination(images))


def zero_dce(clone: Path) -> Correction:
    """Li-Chongyi/Zero-DCE_extension."""
    network = runpy.run_path(str(clone / "Zero-DCE++/model.py"))["enhance_net_nopool"](ZERO_DCE_SCALE)

    def call(images: torch.Tensor) -> torch.Tensor:
        height, width = images.shape[2:]
        padded = functional.pad(images, (0, -width % ZERO_DCE_SCALE, 0, -height % ZERO_DCE_SCALE), "replicate")
        return network(padded)[0][..., :height, :width]

    return _correction(network, clone / "Zero-DCE++/snapshots_Zero_DCE++/Epoch99.pth", call)


def aod_net(clone: Path) -> Correction:
    """MayankSingal/PyTorch-Image-Dehazing."""
    network = runpy.run_path(str(clone / "net.py"))["dehaze_net"]()
    return _correction(network, clone / "snapshots/dehazer.pth", network)


def learned(folder: Path) -> dict[str, Correction]:
    """Those whose clones are in the folder."""
    known = {
        "SCI": ("SCI/CVPR", sci),
        "Zero-DCE++": ("Zero-DCE_extension", zero_dce),
        "AOD-Net": ("PyTorch-Image-Dehazing", aod_net),
    }
    return {name: load(folder / clone) for name, (clone, load) in known.items() if (folder / clone).is_dir()}
