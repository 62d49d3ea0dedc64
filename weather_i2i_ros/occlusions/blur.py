"""Gaussian blur and resizing of small planes, for defocus and for the glow around lamps.

Where no gradient is wanted, OpenCV does the same sums more quickly than PyTorch.
"""

import functools
import math

import cv2
import numpy as np
import torch
from torch import Tensor

from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.inference.fields_torch import resize

REFERENCE_WIDTH = 512  # Sizes and `sigma` are in pixels of a frame this wide.
_SHORT_KERNEL = 5.0  # Up to this sigma in pixels, a convolution is quicker than two matrix products.


def defocus(planes: Tensor, sigma: Tensor | float) -> Tensor:
    """A true Gaussian blur of (C, h, w), with `sigma` in pixels of a frame 512 wide.

    As two matrix products: there is no kernel size to jump as `sigma` changes, and no padding.
    """
    sigma_pixels = sigma * (planes.shape[2] / REFERENCE_WIDTH) + 1e-2
    if _is_plain(planes) and not isinstance(sigma_pixels, Tensor) and sigma_pixels < _SHORT_KERNEL:
        return _convolved(planes, sigma_pixels)
    down, across = (_matrix(size, sigma_pixels, planes.dtype, planes.device) for size in planes.shape[1:])
    return down @ planes @ across.T


def resized(planes: Tensor, shape: tuple[int, ...]) -> Tensor:
    """(C, h, w) planes at another size, bilinearly."""
    if not _is_plain(planes):
        return resize(planes[None], shape)[0]
    result = np.empty((len(planes), *shape), np.float32)
    for plane, target in zip(planes.contiguous().numpy(), result, strict=True):
        cv2.resize(plane, (shape[1], shape[0]), target)
    return torch.from_numpy(result)


def _is_plain(planes: Tensor) -> bool:
    return planes.is_cpu and planes.dtype == torch.float32 and not planes.requires_grad


def blurred(planes: Tensor, gaussians: tuple[tuple[float, float], ...]) -> Tensor:
    """A weighted sum of fixed blurs of small (C, h, w) planes. Each is given as its sigma and its weight."""
    channels, height, width = planes.shape
    down, across = _stacked(height, width, gaussians, planes.dtype, planes.device)
    return down @ (planes @ across).view(channels, -1, width)


@functools.lru_cache(16)
def _stacked(
    height: int, width: int, gaussians: tuple[tuple[float, float], ...], dtype: torch.dtype, device: torch.device
) -> tuple[Tensor, Tensor]:
    """All the blurs' matrices side by side, so that two products do them all."""
    scale = width / REFERENCE_WIDTH
    down = [weight * _matrix(height, sigma * scale, dtype, device) for sigma, weight in gaussians]
    across = [_matrix(width, sigma * scale, dtype, device).T for sigma, _ in gaussians]
    return torch.stack(down, 2).flatten(1), torch.cat(across, 1)


def _matrix(size: int, sigma: Tensor | float, dtype: torch.dtype, device: torch.device) -> Tensor:
    offsets = torch.arange(1 - size, size, dtype=dtype, device=device) / sigma
    # Cut far out, where tails would only be slow subnormal numbers.
    kernel = torch.exp(-0.5 * offsets.square().clamp(max=60)) * (offsets.abs() < 7)
    weights = kernel.unfold(0, size, 1).flip(0)
    return weights / weights.sum(1, keepdim=True)


def _convolved(planes: Tensor, sigma: float) -> Tensor:
    """The same blur by OpenCV, without gradients."""
    reach = math.floor(4.5 * sigma)
    if not reach:
        return planes
    kernel = cv2.getGaussianKernel(2 * reach + 1, sigma, cv2.CV_32F)
    source = planes.contiguous().numpy()
    result = np.empty_like(source)
    for plane, blurred in zip(source, result, strict=True):
        cv2.sepFilter2D(plane, -1, kernel, kernel, blurred, borderType=cv2.BORDER_CONSTANT)
    result *= _edge_gain(*source.shape[1:], reach, sigma)
    return torch.from_numpy(result)


@functools.lru_cache(8)
def _edge_gain(height: int, width: int, reach: int, sigma: float) -> Array:
    """Near an edge, only part of the kernel lies in the frame."""
    kernel = cv2.getGaussianKernel(2 * reach + 1, sigma, cv2.CV_32F)[:, 0]
    down, across = (np.convolve(np.ones(n, np.float32), kernel)[reach:-reach] for n in (height, width))
    return np.outer(1 / down, 1 / across)
