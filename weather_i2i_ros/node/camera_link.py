"""One camera: its subscription, and each frame's way from there to its outputs."""

import difflib
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node

from weather_i2i_ros.errors import FrameError, SettingError, WeatherError
from weather_i2i_ros.images import messages
from weather_i2i_ros.images.video_packets import AWAITING_KEY_FRAME, Picture, is_video
from weather_i2i_ros.node.backlog import Job
from weather_i2i_ros.node.depth_link import DepthLink
from weather_i2i_ros.node.health import Health
from weather_i2i_ros.node.info_link import InfoLink
from weather_i2i_ros.node.outputs import Outputs
from weather_i2i_ros.node.receiver import Receiver
from weather_i2i_ros.node.render_client import SupersededError
from weather_i2i_ros.node.ros_types import all_reliable, qos
from weather_i2i_ros.node.stand_ins import StandIns
from weather_i2i_ros.node.video_link import MAX_WAITING_PACKETS, VideoLink
from weather_i2i_ros.node.worker import Workers
from weather_i2i_ros.occlusions import takes_depth
from weather_i2i_ros.processing.pipeline import Pipeline, Status, is_plain_jpeg
from weather_i2i_ros.processing.setup import Setup
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE, is_output

RAW_QUEUE = 5  # Room for a short stall, so that it shows as `dropped_busy` and not as a transport fault.


class Source(NamedTuple):
    msgtype: str
    reliable: bool


class CameraLink:
    def __init__(
        self,
        node: Node,
        receiver: Receiver,
        workers: Workers,
        stand_ins: StandIns,
        pipeline: Pipeline,
        setup: Setup,
        group: Hashable | None,
        depth_topic: str,
    ) -> None:
        self.setup = setup
        self.outputs = Outputs(node, pipeline.topics, stand_ins)
        self.outputs.advertise(setup.outputs)
        self._node, self._receiver, self._workers, self._pipeline = node, receiver, workers, pipeline
        self._topic, self._group = pipeline.topics.image, group
        self._health, self._diagnostics = Health(), node.resolve_topic_name("/diagnostics")
        self._info = InfoLink(node, receiver, pipeline.topics)
        self._depth = DepthLink(node, receiver, depth_topic, pipeline.depth)
        self._video: VideoLink | None = None
        self._subscription: Any = None
        self._source: Source | None = None
        self._unusable = ""  # Why the source could not be subscribed to.
        self._camera_publishers: list[Any] = []
        self._sequence: int | None = None
        self._packet_missing, self._subscribed_at = False, 0.0
        self._logged = ""

    def refresh(self) -> None:
        """Subscribe as the camera publishes, and only while someone listens to an output or for its conditions."""
        self.outputs.advertise(self.setup.outputs)
        wanted = self.outputs.wanted()
        self._info.refresh()
        self._depth.refresh(any(takes_depth(name.partition("/")[0]) for name in wanted))
        self._camera_publishers = self._node.get_publishers_info_by_topic(self._topic)
        cameras = [offer for offer in self._camera_publishers if offer.topic_type in messages.CAMERAS]
        diagnosed = self.outputs.active and bool(self.setup.monitor) and self._node.count_subscribers(self._diagnostics)
        self._pipeline.diagnosed, self._health.alarm_settings = bool(diagnosed), self.setup.alarms
        source = Source(cameras[0].topic_type, all_reliable(cameras)) if cameras and (wanted or diagnosed) else None
        if source != self._source:
            self._subscribe(source)

    def close(self) -> None:
        """Call it once the receiver has stopped."""
        if self._video:
            self._video.stop()
        self.outputs.advertise({})

    def diagnose(self) -> Any:
        """This camera's DiagnosticStatus. A change for the worse is logged too."""
        level, text, values = self._health.report()
        if self._subscription is None:
            level, text = self._why_not_subscribed()
        if level != messages.OK and text != self._logged:
            self._node.get_logger().warning(f"{self._topic}: {text}")
        self._logged = text
        values |= self._depth.diagnose()
        values["calibration"] = self._pipeline.calibration
        return messages.diagnostic(f"{self._node.get_name()}: {self._topic}", self._topic, level, text, values)

    def _why_not_subscribed(self) -> tuple[int, str]:
        types = {offer.topic_type for offer in self._camera_publishers}
        if not self.outputs.active:
            return messages.OK, "inactive: the node has not been activated"
        if self._unusable:
            return messages.ERROR, self._unusable
        if types & set(messages.CAMERAS):
            return messages.OK, "idle: nobody listens to its outputs"
        if types:
            return messages.ERROR, f"the topic carries {', '.join(sorted(types))}, which is neither images nor video"
        others = [
            topic
            for topic, carried in self._node.get_topic_names_and_types()
            if set(carried) & set(messages.CAMERAS) and topic != self._topic and not is_output(topic)
        ]
        close = difflib.get_close_matches(self._topic, others, n=3, cutoff=0)
        return messages.ERROR, "no publisher on this topic" + (f"; there is {', '.join(close)}" if close else "")

    def _subscribe(self, source: Source | None) -> None:
        self._receiver.unsubscribe(self._subscription)
        self._subscription, self._source, self._sequence, self._unusable = None, source, None, ""
        self._packet_missing, self._subscribed_at = True, time.monotonic()
        self._health.restart()
        if source is None:
            return
        # Any other type may be video, where one lost packet costs every frame up to the next key frame.
        profile = qos(source.reliable, RAW_QUEUE if source.msgtype == messages.IMAGE else MAX_WAITING_PACKETS)
        try:
            self._subscription = self._receiver.subscribe(source.msgtype, self._topic, profile, self._receive)
        except SettingError as error:
            self._unusable = str(error)

    def _receive(self, message: Any, sequence: int | None) -> None:
        arrived = time.monotonic()
        self._health.count("received")
        if sequence and self._sequence and sequence != self._sequence + 1 and len(self._camera_publishers) == 1:
            self._health.count("lost_in_transport", max(0, sequence - self._sequence - 1))
            self._packet_missing = True
        self._sequence = sequence
        if isinstance(message, FrameError):
            self._health.finished(Status("dropped", messages.ERROR, str(message)), arrived)
            self._packet_missing = True
            return
        if not is_video(message):
            self._offer(message, arrived)
            return
        self._video = self._video or VideoLink(self._on_picture)
        after_loss, self._packet_missing = self._packet_missing, False
        if given_up := self._video.offer(message, arrived, after_loss):
            self._health.count("dropped_busy", given_up)

    def _on_picture(self, picture: Picture) -> None:
        if picture.tag < self._subscribed_at:  # The decoder has held it since someone last listened.
            return
        if not picture.fault:
            self._offer(picture, picture.tag)
            return
        # Not through the backlog, where it would replace a good picture.
        level = messages.WARN if picture.fault == AWAITING_KEY_FRAME else messages.ERROR
        status = Status("dropped", level, picture.fault)
        with suppress(WeatherError):  # Diagnostics say the same.
            self._pipeline.drop(picture.header, status, self.setup, self.outputs.wanted(), self.outputs.publish)
        self._health.finished(status, picture.tag)

    def _offer(self, message: Any, arrived: float) -> None:
        process, count = partial(self._process, message, arrived), partial(self._health.count, "dropped_busy")
        self._workers.normalised.offer(Job(self, process, count, self._group, messages.stamp_ns(message) / 1e9))

    def _process(self, message: Any, arrived: float) -> None:
        sunny = []

        def emit(name: str, output: Any) -> None:
            self.outputs.publish(name, output)
            if name == SUNNY_IMAGE:  # It is encoded last, so that its calibration and status do not wait.
                sunny.append(output)
            else:
                self.outputs.publish_compressed(name, output)

        try:
            self._pipeline.info = self._info.latest(message.header.frame_id)
            status, deferred = self._pipeline.process(message, self.setup, self.outputs.wanted(), emit)
            if sunny:
                untouched = status.state != "translated" and is_plain_jpeg(message)
                self.outputs.publish_compressed(SUNNY_IMAGE, sunny.pop(), message if untouched else None)
        except Exception as error:  # One frame must never end the worker.
            status, deferred = Status("dropped", messages.ERROR, str(error)), {}
        self._health.finished(status, arrived)
        for kind, job in deferred.items():
            queue = partial(self._queue, kind, job)
            if takes_depth(kind):
                self._depth.when_ready(messages.stamp_ns(message), queue)
            else:
                queue()

    def _queue(self, kind: str, job: Callable[[], None]) -> None:
        count = partial(self._health.count, "occlusions_dropped")

        def guarded() -> None:
            try:
                job()
            except SupersededError:
                count()
            except Exception as error:
                count(fault=Status("dropped", messages.ERROR, f"{kind}: {error}"))

        self._workers.rendered.offer(Job((self, kind), guarded, count))
