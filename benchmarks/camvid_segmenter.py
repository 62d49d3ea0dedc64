"""Two segmenters for CamVid: frozen ResNet-18 features with a small head fitted to its day frames, and ESPNetv2."""

import copy
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from PIL import Image
from torch import nn

from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.perception.pretrained import as_batch, best_device, frozen
from weather_i2i_ros.recordings.image_files import ImageFiles

GRID = 45, 60
VOID = 11
FROM_CITYSCAPES = [3, 4, 1, 1, 7, 2, 6, 6, 5, 5, 0, 9, 10, 8, 8, 8, 8, 10, 10]  # CamVid's class for each of its 19.


def labelled(camvid: Path, name: str) -> tuple[list[np.ndarray], torch.Tensor]:
    """A set's frames, and their classes at every eighth pixel."""
    frames = list(ImageFiles(camvid / name).frames())
    files = (camvid / f"{name}_labels" / Path(stamped.name).with_suffix(".png") for stamped in frames)
    labels = torch.tensor(np.stack([np.asarray(Image.open(file))[4::8, 4::8] for file in files])).long()
    return [stamped.frame.to_rgb() for stamped in frames], labels.to(best_device())


class Segmenter:
    def __init__(self) -> None:
        self._backbone = frozen("resnet18.a1_in1k", features_only=True, out_indices=(1, 2, 3))

    @torch.no_grad()
    def features(self, frames: list[np.ndarray]) -> torch.Tensor:
        """A row for each labelled pixel."""
        stacks = (torch.cat([resize(stage, GRID) for stage in self._backbone(as_batch(rgb))], 1) for rgb in frames)
        return torch.cat([stack[0].flatten(1).T for stack in stacks])

    @staticmethod
    def new_head() -> nn.Module:
        return nn.Sequential(nn.BatchNorm1d(448), nn.Linear(448, 128), nn.ReLU(), nn.Linear(128, VOID)).to(
            best_device()
        )

    def fitted(
        self, inputs: torch.Tensor, labels: torch.Tensor, seed: int, start: nn.Module | None = None
    ) -> nn.Module:
        """A new head, or `start` fine-tuned for a third as long."""
        torch.manual_seed(seed)
        head = copy.deepcopy(start).train() if start else self.new_head()
        optimiser = torch.optim.Adam(head.parameters(), 5e-4 if start else 2e-3)
        for _ in range(500 if start else 1500):
            batch = torch.randint(len(inputs), (1024,))
            optimiser.zero_grad()
            nn.functional.cross_entropy(head(inputs[batch]), labels.ravel()[batch], ignore_index=VOID).backward()
            optimiser.step()
        return head.eval()

    @staticmethod
    def accuracy(head: nn.Module, inputs: torch.Tensor, labels: torch.Tensor) -> float:
        return 100 * (head(inputs).argmax(1) == labels.ravel())[labels.ravel() != VOID].float().mean().item()


def day_segmenter(camvid: Path, cache: Path, seed: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    segmenter, saved = Segmenter(), cache / f"camvid_head_{seed}.pt"
    if not saved.exists():
        frames, labels = labelled(camvid, "day_train")
        torch.save(segmenter.fitted(segmenter.features(frames), labels, seed).state_dict(), saved)
    head = segmenter.new_head().eval().requires_grad_(False)
    head.load_state_dict(torch.load(saved))
    return lambda rgb: head(segmenter.features([rgb])).argmax(1).reshape(GRID).cpu().numpy()


def espnet(clone: Path) -> Callable[[np.ndarray], np.ndarray]:
    """From a clone of sacmehta/EdgeNets. It learned from Cityscapes alone."""
    sys.path.insert(0, str(clone))
    settings = SimpleNamespace(s=2.0, channels=3, num_classes=1000)
    network = importlib.import_module("model.segmentation.espnetv2").ESPNetv2Segmentation(settings, 20, "city")
    weights = clone / "model/segmentation/model_zoo/espnetv2/espnetv2_s_2.0_city_1024x512.pth"
    network.load_state_dict(torch.load(weights, "cpu", weights_only=False))  # It predates the zip format.
    network.eval().requires_grad_(False).to(best_device())

    def segment(rgb: np.ndarray) -> np.ndarray:
        scores = network(resize(as_batch(rgb), (512, 704)))[:, : len(FROM_CITYSCAPES)]
        return np.take(FROM_CITYSCAPES, resize(scores, GRID)[0].argmax(0).cpu().numpy())

    return segment
