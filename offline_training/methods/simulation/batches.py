"""One step's simulated frames: small ones for the generator alone, and a large one for a teacher."""

from collections.abc import Mapping
from types import EllipsisType
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from offline_training.methods.detection import SCORE, SURE_LABEL
from offline_training.methods.simulation.obstructions import obstructed
from offline_training.methods.simulation.scenes import Scenes, Shape, cropped
from offline_training.methods.simulation.weather import CONDITIONS
from offline_training.networks import curve_stream

MAX_SHIFT = 6
TEACHER_FRAME = 384, 640  # The size at which small detectors see a road.
TEACHER_CROP = 224, 384  # A teacher's cost is by the pixel, and most of a frame has no object in it.
UNTAUGHT = "day", "wall", "unchanged_night"  # These pass unchanged, so a teacher's time would be wasted on them.


class Frames(NamedTuple):
    images: Tensor
    """(N, 3, H, W) at the generator's working size."""
    targets: Tensor
    conditions: Tensor
    """(N,) indices in the generator's `CONDITIONS`."""
    adverse: Tensor
    """(N, 1)."""
    fidelity: Tensor
    """(N, 1, 1, 1)."""
    dim_sky: Tensor
    """(N, 1, H, W), as a `Sample` has it."""
    disturbed: Tensor
    """The first few images again, moved by `shift` pixels, and most of them partly hidden."""
    scene: Tensor
    """(M, 1, H, W): the share of each pixel of `disturbed` that is not hidden."""
    shift: Tensor


class Lesson(NamedTuple):
    image: Tensor
    """(1, 3, H, W) at `TEACHER_FRAME`."""
    target: Tensor
    fidelity: Tensor
    corner: Tensor
    """The top and left of the crop that the teacher sees."""
    labels: Tensor
    """As `as_rows` gives them, in pixels of that crop."""
    known_truth: Tensor
    """Whether the target is the clear scene itself, and not merely a look that is known to help."""
    lot: Tensor
    """From 0 to 1. It picks the teacher."""

    @property
    def crop(self) -> tuple[EllipsisType, slice, slice]:
        top, left = self.corner.tolist()
        return ..., slice(top, top + TEACHER_CROP[0]), slice(left, left + TEACHER_CROP[1])


def shifted(images: Tensor, shift: Tensor) -> Tensor:
    down, across = shift.tolist()
    return functional.pad(images, (across, -across, down, -down), mode="replicate")


def _conditions(shares: Mapping[str, float], count: int, rng: Generator) -> list[str]:
    weights = np.array(list(shares.values()))
    return list(rng.choice(list(shares), count, p=weights / weights.sum()))


def draw_frames(scenes: Scenes, shares: Mapping[str, float], count: int, shape: Shape, rng: Generator) -> Frames:
    samples = [CONDITIONS[name](scenes.draw(shape, rng), rng) for name in _conditions(shares, count, rng)]
    images, targets, conditions, adverse, fidelity, skies = zip(*samples, strict=True)
    shift = torch.from_numpy(rng.integers(-MAX_SHIFT, MAX_SHIFT + 1, 2))
    moved = shifted(torch.stack(images[: (count + 1) // 2]), shift)
    copies = [obstructed(image, rng) if rng.random() < 0.8 else (image, torch.ones_like(image[:1])) for image in moved]
    disturbed, scene = map(torch.stack, zip(*copies, strict=True))
    columns = torch.tensor(adverse).float()[:, None], torch.tensor(fidelity)[:, None, None, None]
    indices = torch.tensor([curve_stream.CONDITIONS.index(name) for name in conditions])
    dim_sky = torch.stack([torch.zeros(shape) if sky is None else sky for sky in skies])[:, None]
    return Frames(torch.stack(images), torch.stack(targets), indices, *columns, dim_sky, disturbed, scene, shift)


def taught_shares(shares: Mapping[str, float]) -> dict[str, float]:
    return {name: share for name, share in shares.items() if share and name not in UNTAUGHT}


def draw_lesson(scenes: Scenes, shares: Mapping[str, float], rng: Generator) -> Lesson:
    (name,), scene = _conditions(taught_shares(shares), 1, rng), scenes.draw(TEACHER_FRAME, rng)
    sample, sure = CONDITIONS[name](scene, rng), scene.labels[scene.labels[:, SCORE] > SURE_LABEL]
    room = np.subtract(TEACHER_FRAME, TEACHER_CROP)
    corner = rng.uniform(0, room)
    if len(sure):
        left, top, right, bottom = sure[rng.integers(len(sure)), :4]
        corner = np.array([top + bottom, left + right]) / 2 - rng.uniform(0.3, 0.7, 2) * TEACHER_CROP
    top, left = corner.clip(0, room).astype(int)
    labels = cropped(scene.labels, left, top, *TEACHER_CROP[::-1]).astype(np.float32)
    details = sample.fidelity, (top, left), labels, name == "dusk", rng.random()
    return Lesson(sample.image[None], sample.target[None], *map(torch.tensor, details))
