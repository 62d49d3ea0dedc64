"""A segmenter that knows only daylight: frozen ResNet-18 features, and a small head fitted to CamVid's day frames."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from weather_i2i_ros.evaluation.models.pretrained import as_batch, best_device, frozen
from weather_i2i_ros.inference.fields_torch import resize
from weather_i2i_ros.recordings.stills import Stills

GRID = 45, 60
VOID = 11


def day_segmenter(camvid: Path, cache: Path, seed: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    backbone = frozen("resnet18.a1_in1k", features_only=True, out_indices=(1, 2, 3))

    @torch.no_grad()
    def features(rgb: np.ndarray) -> torch.Tensor:
        return torch.cat([resize(stage, GRID) for stage in backbone(as_batch(rgb))], 1)[0].flatten(1).T

    torch.manual_seed(seed)
    head = nn.Sequential(nn.BatchNorm1d(448), nn.Linear(448, 128), nn.ReLU(), nn.Linear(128, VOID)).to(best_device())
    saved = cache / f"camvid_head_{seed}.pt"
    if not saved.exists():
        shots = list(Stills(camvid / "day_train").shots())
        files = (camvid / "day_train_labels" / Path(shot.name).with_suffix(".png") for shot in shots)
        labels = torch.tensor(np.stack([np.asarray(Image.open(file))[4::8, 4::8] for file in files])).long().ravel()
        inputs, labels = torch.cat([features(shot.frame.to_rgb()) for shot in shots]), labels.to(best_device())
        optimiser = torch.optim.Adam(head.parameters(), 2e-3)
        for _ in range(1500):
            batch = torch.randint(len(labels), (1024,))
            optimiser.zero_grad()
            nn.functional.cross_entropy(head(inputs[batch]), labels[batch], ignore_index=VOID).backward()
            optimiser.step()
        torch.save(head.state_dict(), saved)
    head.load_state_dict(torch.load(saved))
    head.eval().requires_grad_(False)

    def segment(rgb: np.ndarray) -> np.ndarray:
        return head(features(rgb)).argmax(1).reshape(GRID).cpu().numpy()

    return segment
