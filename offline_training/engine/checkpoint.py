"""Everything a run needs to carry on, in one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import TrainingError

FORMAT_VERSION = "1"
FILE = "checkpoint.safetensors"


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best: dict[str, float] = field(default_factory=dict)
    """Validation losses of the best weights so far."""


def save(path: Path, networks: nn.Module, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
    tensors = {f"networks/{name}": value for name, value in networks.state_dict().items()}
    for index, slots in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{slot}": value for slot, value in slots.items()}
    metadata = {"format_version": FORMAT_VERSION, "progress": json.dumps(asdict(progress))}
    try:
        with staged(path) as draft:
            save_file({name: value.contiguous() for name, value in tensors.items()}, draft, metadata)
    except SafetensorError as error:
        raise TrainingError(f"cannot write {path}: {error}") from error


def restore(path: Path, networks: nn.Module, optimiser: torch.optim.Optimizer) -> Progress:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        tensors = load_file(path)
    except SafetensorError as error:
        raise TrainingError(f"{path} is damaged: {error}") from error
    if metadata.get("format_version") != FORMAT_VERSION:
        raise TrainingError(f"{path} is not a checkpoint of format version {FORMAT_VERSION}")
    weights, state = {}, optimiser.state_dict()
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for key, value in tensors.items():
        part, name, *slot = key.split("/")
        if part == "networks":
            weights[name] = value
        else:
            # The fused optimiser needs each moment in its parameter's memory layout.
            moment = torch.empty_like(parameters[int(name)]).copy_(value) if value.ndim else value
            state["state"].setdefault(int(name), {})[slot[0]] = moment
    networks.load_state_dict(weights)
    optimiser.load_state_dict(state)
    return Progress(**json.loads(metadata["progress"]))


def load_part(path: Path, name: str, network: nn.Module) -> None:
    """One of a run's networks, such as `best`, into `network`."""
    prefix = f"networks/{name}."
    try:
        network.load_state_dict({k.removeprefix(prefix): v for k, v in load_file(path).items() if k.startswith(prefix)})
    except (SafetensorError, RuntimeError) as error:
        raise TrainingError(f"{path} does not hold the {name} that this config describes: {error}") from error
