"""The names of a camera's topics."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from weather_i2i_ros.images.messages import CAMERA_INFO, DIAGNOSTICS, IMAGE
from weather_i2i_ros.occlusions import KINDS
from weather_i2i_ros.settings import require

MAX_CAMERAS = 32

SUNNY_IMAGE, SUNNY_INFO, SUNNY_STATUS = "sunny/image", "sunny/camera_info", "sunny/status"
SUNNY_TYPES = {SUNNY_IMAGE: IMAGE, SUNNY_INFO: CAMERA_INFO, SUNNY_STATUS: DIAGNOSTICS}
WEATHER = "weather"
WEATHER_TYPES = {f"{WEATHER}/image": IMAGE, f"{WEATHER}/camera_info": CAMERA_INFO}

_TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove)$|(?P<image>/[^/]*image[^/]*)/(h26[45]|hevc|compressed_video)$")
_FORM = "image|img|raw|rectified|rect|undistorted|color|colour|rgb|bgr|mono|gray|grey|compressed|video|h26[45]|hevc"
_FORM_WORDS = re.compile(rf"(?<![a-z])({_FORM})(_({_FORM}))*(?![a-z])", re.IGNORECASE)
"""What a name says about the form of a camera's frames, and not about which camera it is."""
_DERIVED = re.compile(r"depth(?!_?cam)|disparity|confidence|mask|label|segment|semantic", re.IGNORECASE)
_LEGAL_NAMESPACE = re.compile(r"(/[A-Za-z_]\w*)+", re.ASCII)


@dataclass(frozen=True)
class CameraTopics:
    """Outputs live one level below the camera, so their `camera_info` is never the driver's."""

    image: str
    shares_namespace: bool = False
    """Then its own topic stands for the namespace: `/stereo/left` gives `/stereo/left/sunny/image`."""
    output_namespace: str = ""
    """Where the user wants its outputs instead."""

    @property
    def namespace(self) -> str:
        return _base_topic(self.image) if self.shares_namespace else _parent(self.image)

    @property
    def infos(self) -> tuple[str, ...]:
        """Where drivers put its calibration, the likeliest first: `/image_raw0` may have `/camera_info0`."""
        parent, _, leaf = _base_topic(self.image).rpartition("/")
        if not _identity(leaf):
            return (f"{parent}/camera_info",)
        beside = _FORM_WORDS.sub("camera_info", leaf, count=1) if _FORM_WORDS.search(leaf) else f"{leaf}_camera_info"
        own = [f"{parent}/{beside}", f"{parent}/{leaf}/camera_info"]
        own = own if "image" in leaf else own[::-1]
        return tuple(own) if self.shares_namespace else (f"{parent}/camera_info", *own)

    @property
    def info(self) -> str:
        return self.infos[0]

    @property
    def shared_info(self) -> str | None:
        """The namespace's `camera_info`. A message on it is this camera's only if their `frame_id` is the same."""
        shared = f"{_parent(self.image)}/camera_info"
        return None if shared in self.infos else shared

    def output(self, name: str) -> str:
        return f"{self.output_namespace or self.namespace}/{name}"


def _base_topic(topic: str) -> str:
    """Without the suffix of its image transport."""
    return _TRANSPORT.sub(lambda found: found["image"] or "", topic)


def _parent(topic: str) -> str:
    return _base_topic(topic).rpartition("/")[0]


def _identity(part: str) -> str:
    """`left_image_raw` gives `left`, `image_raw0` gives `0`, and `image_rect_color` nothing."""
    return _FORM_WORDS.sub("", part).strip("_")


def camera_of(topic: str) -> tuple[str, str]:
    """The same for topics that are forms of one camera, such as `image_raw`, `image_rect` and `image_raw/ffmpeg`."""
    parent, _, leaf = _base_topic(topic).rpartition("/")
    return parent, _identity(leaf)


def camera_among(topic: str, cameras: Iterable[str]) -> CameraTopics:
    """A camera has its namespace if it is alone there, or the only one with a plain name such as `image_raw`."""
    parent, identity = camera_of(topic)
    others = [camera_of(other)[1] for other in cameras if other != topic and _parent(other) == parent]
    return CameraTopics(topic, bool(others) and (bool(identity) or "" in others))


def occlusion_types(kind: str) -> dict[str, str]:
    return {f"{kind}/image": IMAGE, f"{kind}/camera_info": CAMERA_INFO, f"{kind}/mask": IMAGE}


def is_output(topic: str) -> bool:
    """Whether this is an image topic that the package adds beside a camera."""
    parent, _, name = topic.removesuffix("/compressed").rpartition("/")
    stream = parent.rpartition("/")[2]
    return name in ("image", "mask") and (stream in ("sunny", WEATHER) or set(stream.split("_")) <= set(KINDS))


def seems_derived(topic: str) -> bool:
    """Whether its name says that its pixels are measurements or classes, and no picture."""
    return bool(_DERIVED.search("/".join(_base_topic(topic).split("/")[-2:])))


def distinct_cameras(
    image_topics: Iterable[str], output_namespaces: Mapping[str, str] | None = None
) -> list[CameraTopics]:
    """The names for these cameras, in their order. `output_namespaces` is by image topic."""
    topics, named = list(image_topics), output_namespaces or {}
    require(1 <= len(topics) <= MAX_CAMERAS, f"name from 1 to {MAX_CAMERAS} cameras, not {len(topics)}")
    for topic, namespace in named.items():
        require(topic in topics, f"{topic} is given a name, but is not among the cameras: {', '.join(topics)}")
        legal = not namespace or bool(_LEGAL_NAMESPACE.fullmatch(namespace))
        require(legal, f"the outputs of {topic} need a namespace such as /front, not {namespace!r}")
    cameras: dict[str, CameraTopics] = {}
    for topic in topics:
        require(topics.count(topic) == 1, f"{topic} is named twice; name only one")
        camera = replace(camera_among(topic, topics), output_namespace=named.get(topic, ""))
        other = cameras.setdefault(camera.output(SUNNY_IMAGE), camera)
        require(
            other is camera,
            f"{other.image} and {camera.image} would both publish {camera.output(SUNNY_IMAGE)}; name only one, "
            "or give one an output namespace",
        )
    return list(cameras.values())


def camera_groups(image_topics: Sequence[str], chosen: Iterable[Sequence[str]] = ()) -> list[tuple[str, ...]]:
    """Every camera in one group, most of them alone. A group shares one correction.

    Of the cameras that `chosen` leaves out, those whose topics differ only in a part `left` or `right` are a pair, left
    first. `front_left` and `front_right` are not, since such cameras look different ways.
    """
    groups = [tuple(group) for group in chosen if group]
    grouped = [topic for group in groups for topic in group]
    for topic in grouped:
        require(
            topic in image_topics, f"{topic} is in a group, but is not among the cameras: {', '.join(image_topics)}"
        )
        require(grouped.count(topic) == 1, f"{topic} is in a group twice")
    free = [topic for topic in image_topics if topic not in grouped]
    for left in list(free):
        right = next((other for other in free if _are_stereo(left, other)), None)
        if right and left in free:
            groups.append((left, right))
            free = [topic for topic in free if topic not in (left, right)]
    return sorted([*groups, *((topic,) for topic in free)], key=lambda group: min(map(image_topics.index, group)))


def _are_stereo(left: str, right: str) -> bool:
    def parts(topic: str) -> list[str]:
        *namespace, leaf = _base_topic(topic).split("/")
        return [*namespace, _identity(leaf)]

    pairs = zip_longest(parts(left), parts(right), fillvalue="")
    return [(_identity(a).lower(), _identity(b).lower()) for a, b in pairs if a != b] == [("left", "right")]
