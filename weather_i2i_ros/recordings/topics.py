"""The names of a camera's topics."""

from collections.abc import Iterable
from dataclasses import dataclass

from weather_i2i_ros.images.messages import CAMERA_INFO, DIAGNOSTICS, IMAGE
from weather_i2i_ros.occlusions import KINDS
from weather_i2i_ros.settings import require

MAX_CAMERAS = 32

SUNNY_IMAGE, SUNNY_INFO, SUNNY_STATUS = "sunny/image", "sunny/camera_info", "sunny/status"
SUNNY_TYPES = {SUNNY_IMAGE: IMAGE, SUNNY_INFO: CAMERA_INFO, SUNNY_STATUS: DIAGNOSTICS}
WEATHER = "weather"
WEATHER_TYPES = {f"{WEATHER}/image": IMAGE, f"{WEATHER}/camera_info": CAMERA_INFO}


@dataclass(frozen=True)
class CameraTopics:
    """Outputs live one level below the camera, so their `camera_info` is never the driver's."""

    image: str

    @property
    def namespace(self) -> str:
        return self.image.removesuffix("/compressed").rpartition("/")[0]

    @property
    def info(self) -> str:
        return f"{self.namespace}/camera_info"

    def output(self, name: str) -> str:
        return f"{self.namespace}/{name}"


def occlusion_types(kind: str) -> dict[str, str]:
    return {f"{kind}/image": IMAGE, f"{kind}/camera_info": CAMERA_INFO, f"{kind}/mask": IMAGE}


def is_output(topic: str) -> bool:
    """Whether this is an image topic that the package adds beside a camera."""
    names = (f"/{stream}/{name}" for stream in ("sunny", WEATHER, *KINDS) for name in ("image", "mask"))
    return topic.removesuffix("/compressed").endswith(tuple(names))


def distinct_cameras(image_topics: Iterable[str]) -> list[CameraTopics]:
    cameras: dict[str, CameraTopics] = {}
    for camera in map(CameraTopics, image_topics):
        other = cameras.setdefault(camera.namespace, camera)
        require(
            other is camera,
            f"{other.image} and {camera.image} would both publish {camera.output(SUNNY_IMAGE)}; name only one",
        )
    require(1 <= len(cameras) <= MAX_CAMERAS, f"name from 1 to {MAX_CAMERAS} cameras, not {len(cameras)}")
    return list(cameras.values())
