"""Gives a painted picture back the camera's detail, which is finer than the generator's working size."""

from torch import Tensor
from torch.nn import functional

WINDOW = 5
FLAT_VARIANCE = 1e-4  # Where the input varies less than this, its detail is passed on as it is.
MIN_GAIN, MAX_GAIN = 0.5, 4.0


def detail_fields(image: Tensor, painted: Tensor, min_gain: float = MIN_GAIN) -> tuple[Tensor, Tensor]:
    """Gain and bias that turn (N, 3, H, W) images into their painted ones, and apply to frames of any size.

    As in He et al.'s guided filter, the gain is the local regression of the painted brightness on the input's. So the
    finer detail is strengthened as much as the generator strengthened the detail that it could see.
    """

    def local_mean(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, WINDOW, 1, WINDOW // 2, count_include_pad=False)

    before, after = image.mean(1, keepdim=True), painted.detach().mean(1, keepdim=True)
    mean = local_mean(before)
    variance = local_mean(before * before) - mean * mean
    covariance = local_mean(before * after) - mean * local_mean(after)
    gain = local_mean(((covariance + FLAT_VARIANCE) / (variance + FLAT_VARIANCE)).clamp(min_gain, MAX_GAIN))
    return gain.expand_as(image), painted - gain * image
