"""What a clean camera sees that is soft, blotchy or fixed in the frame, and is not soiling."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from offline_training.methods.conditions.soiling import blurred
from offline_training.methods.simulation.effects import as_planes, billows
from offline_training.methods.simulation.obstructions import obstructed
from offline_training.methods.simulation.optics import log_uniform, rendered
from offline_training.methods.simulation.scenes import Scene, clouds, colour, rows
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.occlusions.glare import Glare


def with_clutter(scene: Scene, rng: Generator) -> Scene:
    """Painted panels, discs and lettering. The photographs show few plain, round or brightly coloured things."""
    height, width = scene.shape
    cover: Array = np.zeros(scene.shape, np.uint8)
    paint: Array = np.zeros((height, width, 3), np.uint8)
    for _ in range(rng.integers(1, 9)):
        x, y, size = int(rng.integers(width)), int(rng.integers(height)), log_uniform(rng, 0.01, 0.2) * width
        tint = (rng.uniform(20, 230) * colour(rng, 0.6 * rng.random() ** 2)).flatten().tolist()
        box = (x, y), (size * rng.uniform(0.5, 2), size), float(rng.normal(0, 15) * (rng.random() < 0.5))
        kind, text = rng.integers(3), "".join(map(chr, rng.integers(48, 91, 6)))
        for canvas, value in ((cover, [255]), (paint, tint)):
            if kind == 0:
                cv2.fillConvexPoly(canvas, cv2.boxPoints(box).astype(np.int32), value)
            elif kind == 1:
                cv2.ellipse(canvas, ((x, y), (box[1][0] / 2, size / 2), box[2]), value, -1)
            else:
                cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size / 60, value, 1 + int(size / 30))
    cover, paint = (cv2.GaussianBlur(layer, (3, 3), 0.5) for layer in (cover, paint))
    return scene._replace(ground=(scene.ground * (1 - as_planes(cover)) + as_planes(paint)).clamp(0, 1))


def _bonnet(image: Tensor, rng: Generator) -> Tensor:
    """Glossy paint that mirrors the scene, out of focus."""
    shape = height, width = image.shape[1], image.shape[2]
    edge = rng.uniform(0.68, 0.94) + rng.uniform(0, 0.12) * (torch.linspace(-1, 1, width) - rng.normal(0, 0.2)) ** 2
    below = rows(shape) - edge
    down = height * (0.55 - below * rng.uniform(1.5, 5) + 0.06 * clouds(rng, shape, 8))
    across = torch.arange(width) + 0.03 * width * clouds(rng, shape, 6)
    rgb = cv2.merge(list(blurred(image, log_uniform(rng, 0.6, 4)).numpy()))
    mirrored = cv2.remap(rgb, across.numpy(), down.numpy(), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    paint = image.mean() * rng.uniform(0, 1.2) ** 2 * colour(rng, 0.3 * rng.random())
    surface = paint + rng.uniform(0.1, 0.8) * torch.from_numpy(mirrored).permute(2, 0, 1)
    surface = surface * torch.where(below > rng.uniform(0.04, 0.2), rng.uniform(0.1, 0.5), 1.0)  # The dashboard.
    return torch.lerp(image, surface, (below * rng.uniform(25, 200)).clamp(0, 1))


def _mount(image: Tensor, rng: Generator) -> Tensor:
    """A mirror, a pillar or the camera's own bracket, dark and out of focus, at the top or a side."""
    height, width = image.shape[1:]
    x = rng.uniform(-0.08, 0.08) + rng.integers(2) if rng.random() < 0.8 else rng.random()
    y = rng.uniform(-0.1, 0.3 if abs(x - 0.5) > 0.4 else 0)
    outline = (
        (x * width, y * height),
        (width * rng.uniform(0.15, 0.5), height * rng.uniform(0.3, 1.1)),
        rng.normal(0, 25),
    )
    cover: Array = np.zeros((height, width), np.float32)
    cv2.ellipse(cover, outline, 1.0, -1)
    level = image.mean() * 0.3 * rng.random() ** 2 * colour(rng, 0.15) * (1 + 0.2 * clouds(rng, (height, width), 5))
    return torch.lerp(image, level, torch.from_numpy(cv2.GaussianBlur(cover, (0, 0), log_uniform(rng, 0.8, 6))))


def _defocus(image: Tensor, rng: Generator) -> Tensor:
    """A soft lens, or a small frame that has been enlarged."""
    return blurred(image, log_uniform(rng, 0.7, 2.5))


def _reflection(image: Tensor, rng: Generator) -> Tensor:
    """The cabin, faintly, in the windscreen."""
    shape = image.shape[1], image.shape[2]
    ghost = blurred(image.flip(1, 2), log_uniform(rng, 1, 8)) * (0.3 * clouds(rng, shape, 2) + rows(shape)).clamp(0, 1)
    return image + rng.uniform(0.05, 0.3) * ghost


def _dust(image: Tensor, rng: Generator) -> Tensor:
    """A sunlit windscreen veils near and far alike, which fog does not."""
    veil = rng.uniform(0.05, 0.3) * (1 + 0.3 * clouds(rng, (image.shape[1], image.shape[2]), 2)).clamp(0, 2)
    return torch.lerp(image, 1.3 * image.mean() * colour(rng, 0.08), veil)


def _motion(image: Tensor, rng: Generator) -> Tensor:
    """Driving on, or a jolt, during the exposure."""
    rgb = cv2.merge(list(image.numpy()))
    centre = np.array(rgb.shape[1::-1]) * rng.uniform(0.4, 0.6, 2)
    zoom, jolt = rng.uniform(0, 0.04), rng.normal(0, 0.006 * rgb.shape[1], 2) * (rng.random() < 0.4)
    total = rgb.copy()
    for share in (-0.5, -0.25, 0.25, 0.5):
        matrix = np.c_[np.eye(2) * (1 + share * zoom), share * (jolt - zoom * centre)]
        total += cv2.warpAffine(rgb, matrix, rgb.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return torch.from_numpy(total / 5).permute(2, 0, 1)


def _glare(image: Tensor, rng: Generator) -> Tensor:
    return rendered(image, Glare(veil=log_uniform(rng, 0.02, 0.2), rays=rng.uniform(0, 0.7)), rng)[0]


def _shadows(image: Tensor, rng: Generator) -> Tensor:
    """Soft patches of light, which leave the scene's detail in place."""
    return image * torch.exp(rng.uniform(0.05, 0.2) * billows(rng, (image.shape[1], image.shape[2])))


def _obstruction(image: Tensor, rng: Generator) -> Tensor:
    return obstructed(image, rng)[0]


_SHARES = {
    _shadows: 0.1,
    _glare: 0.06,
    _motion: 0.15,
    _defocus: 0.07,
    _bonnet: 0.3,
    _reflection: 0.12,
    _dust: 0.12,
    _mount: 0.15,
    _obstruction: 0.15,
}


def with_lookalikes(image: Tensor, rng: Generator) -> Tensor:
    for effect, share in _SHARES.items():
        if rng.random() < share:
            image = effect(image, rng).clamp(0, 1)
    return image
