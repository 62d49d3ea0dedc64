"""Trained heads and their backbone into a folder that `Monitor` loads, checked against PyTorch before it appears."""

import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from offline_training.engine.export import save_onnx
from offline_training.methods.conditions.config import ConditionsConfig
from offline_training.methods.conditions.method import RenderedConditions
from offline_training.networks.condition_network import BACKBONE, ConditionNetwork, Heads
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.conditions.network import INPUTS, NETWORK, OUTPUTS, Network
from weather_i2i_ros.demo.drive import Drive
from weather_i2i_ros.errors import TrainingError
from weather_i2i_ros.inference.model import CARD, Credit

BACKBONE_CREDIT = Credit(f"timm/{BACKBONE}, trained on ImageNet-1k", "Ross Wightman, after Qin et al.", "Apache-2.0")
TOLERANCE = 1e-3


def export_network(
    method: RenderedConditions, heads: Heads, config: ConditionsConfig, scores: dict[str, float], folder: Path
) -> dict[str, Any]:
    """Returns its card."""
    network = copy.deepcopy(ConditionNetwork(method.backbone, heads)).cpu().eval().requires_grad_(False)
    for parameter in network.parameters():
        parameter.data = parameter.data.contiguous()
    planes = np.ascontiguousarray(Drive(config.shape).frame(0, fog=0.5).to_rgb().transpose(2, 0, 1))
    image = torch.from_numpy(planes)[None] / 255
    card = {
        "name": config.name,
        "description": f"{config.description} Trained on {method.trained_on}.".strip(),
        "backbone": asdict(BACKBONE_CREDIT),
        "training_data": [asdict(credit) for credit in config.training_data],
        "scores": {f"validation_{name}": round(value, 5) for name, value in scores.items()},
    }
    with staged(folder) as draft:
        draft.mkdir()
        save_onnx(network, (image,), draft / NETWORK, input_names=INPUTS, output_names=OUTPUTS)
        (draft / CARD).write_text(yaml.safe_dump(card, sort_keys=False))
        for name, found, expected in zip(OUTPUTS, Network(draft)(planes), network(image), strict=True):
            if not np.allclose(found, expected[0].numpy(), atol=TOLERANCE):
                raise TrainingError(f"the exported network's {name} differs from PyTorch's")
    return card
