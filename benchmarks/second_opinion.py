"""Judges models on night frames with a network that none was trained through.

A linear probe on frozen DINOv2 features learns from day frames which patches show a vehicle.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
import transformers
from torchmetrics.functional.classification import binary_average_precision

from weather_i2i_ros import Translator
from weather_i2i_ros.perception.boxes import NO_BOXES, VEHICLE, mover_mask
from weather_i2i_ros.perception.hugging_face import load_pretrained
from weather_i2i_ros.perception.labels import CocoLabels
from weather_i2i_ros.perception.pretrained import as_batch
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.recording import evenly

GRID = 18, 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bdd", type=Path, help="holds day_train and night_test, each with its .json")
    parser.add_argument("models", nargs="+", help="model folders; an empty text is the packaged one")
    arguments = parser.parse_args()
    network = load_pretrained(transformers.AutoModel, "facebook/dinov2-small")[0]

    @torch.no_grad()
    def patches(name: str, change, most: int) -> tuple[torch.Tensor, torch.Tensor]:
        stills, features, truth = ImageFiles(arguments.bdd / name), [], []
        labels = CocoLabels(arguments.bdd / f"{name}.json", stills.names)
        for stamped in stills.frames(evenly(stills.names, most)):
            rgb = cv2.resize(change(stamped.frame.to_rgb()), (14 * GRID[1], 14 * GRID[0]), interpolation=cv2.INTER_AREA)
            features.append(network(as_batch(rgb)).last_hidden_state[0, 1:].cpu())
            vehicles = {VEHICLE: labels.boxes(stamped.name, rgb.shape).get(VEHICLE, NO_BOXES)}
            truth.append(mover_mask(vehicles, rgb.shape, rgb.shape[:2])[7::14, 7::14].ravel())
        return torch.cat(features), torch.from_numpy(np.concatenate(truth))

    features, truth = patches("day_train", np.copy, 60)
    probe = torch.linalg.solve(
        features.T @ features + 100 * torch.eye(features.shape[1]), features.T @ (2.0 * truth - 1)
    )
    for name, change in {
        "raw": np.copy,
        **{model or "packaged": Translator(model) for model in arguments.models},
    }.items():
        features, truth = patches("night_test", change, 150)
        print(
            f"{name}: vehicle patch AP {100 * binary_average_precision((features @ probe).sigmoid(), truth.long()):.1f}"
        )


if __name__ == "__main__":
    main()
