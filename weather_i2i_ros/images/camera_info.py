"""A CameraInfo to go with each output frame."""

import dataclasses
from typing import Any

import numpy as np

from weather_i2i_ros.images import messages


def describes(info: Any, shape: tuple[int, int]) -> bool:
    """Whether the driver's CameraInfo is for frames of this size, given its window and binning."""
    height = (info.roi.height or info.height) // max(1, info.binning_y)
    width = (info.roi.width or info.width) // max(1, info.binning_x)
    return shape in ((height, width), (info.height, info.width))


def lens_of(info: Any | None, shape: tuple[int, int]) -> tuple[float, float] | None:
    """The horizon and focal length in frame heights, for a level camera; None if uncalibrated."""
    if info is None or not describes(info, shape) or not (info.k[4] > 0 and np.isfinite(info.k).all()):
        return None
    height = info.roi.height or info.height
    return float(info.k[5] - info.roi.y_offset) / height, float(info.k[4]) / height


def matching_info(info: Any | None, header: Any, shape: tuple[int, int]) -> Any:
    """The driver's calibration under the frame's header: translation moves no pixel.

    Without one for this size, the matrices are zero, which is how ROS says "uncalibrated". Scaling
    a calibration would be a guess, since a new size may be a crop.
    """
    if info is not None and describes(info, shape):
        return dataclasses.replace(info, header=header)
    return messages.new(
        messages.CAMERA_INFO,
        header=header,
        height=shape[0],
        width=shape[1],
        distortion_model="",
        d=np.zeros(0),
        k=np.zeros(9),
        r=np.zeros(9),
        p=np.zeros(12),
        binning_x=0,
        binning_y=0,
        roi=messages.new(
            "sensor_msgs/msg/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False
        ),
    )
