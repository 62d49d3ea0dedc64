"""All that a configured node holds: its cameras, their models and the threads that serve them."""

import threading
from collections.abc import Collection, Mapping
from typing import Any

import cv2
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from weather_i2i_ros.errors import SettingError
from weather_i2i_ros.inference.group import Group
from weather_i2i_ros.node.camera_link import CameraLink
from weather_i2i_ros.node.cameras import named_cameras
from weather_i2i_ros.node.parameters import PARAMETERS
from weather_i2i_ros.node.receiver import Receiver
from weather_i2i_ros.node.render_client import RenderClient
from weather_i2i_ros.node.setup import make_setups
from weather_i2i_ros.node.stand_ins import StandIns
from weather_i2i_ros.node.supervisor import Supervisor
from weather_i2i_ros.node.worker import Pool, Workers
from weather_i2i_ros.processing.pipeline import Pipeline
from weather_i2i_ros.recordings.topics import SUNNY_IMAGE
from weather_i2i_ros.settings import require

SLACK_FRAMES = 2


class Rig:
    """Its methods may be called from the executors' two threads."""

    def __init__(self, node: Node, values: Mapping[str, Any], renderer: RenderClient) -> None:
        """Raises a WeatherError for a bad value, and then leaves no thread running."""
        self._node, self._renderer, self._lock = node, renderer, threading.Lock()
        self._cameras = cameras = named_cameras(values, self._expand, self._remap)
        bits = values["bit_depth"]
        require(type(bits) is int and (bits == 0 or 8 <= bits <= 16), f"bit_depth must be 0 or 8 to 16, got {bits!r}")
        given = [name for name, value in values.items() if value != PARAMETERS[name].default]
        self.setups = make_setups(values, given, len(cameras), None, renderer)

        cores, self._opencv_threads = cv2.getNumberOfCPUs(), cv2.getNumThreads()
        if len(cameras) >= 2 * cores:  # Every core has frames of its own, so splitting one would only cost.
            cv2.setNumThreads(1)
        threads = min(len(cameras), cores)
        self._receiver, self._stand_ins = Receiver(node), StandIns(node)
        self._workers = Workers(Pool("normalised", threads, SLACK_FRAMES), Pool("rendered", 1))
        self._supervisors = normalised, occluded = Supervisor(threads), Supervisor()
        groups = {camera.group: Group() for camera in cameras if len(camera.group) > 1}
        self._links: list[CameraLink] = []
        for camera, setup in zip(cameras, self.setups.cameras, strict=True):
            group = groups.get(camera.group)
            pipeline = Pipeline(camera.topics, bits, normalised.run, occluded.run, group)
            try:
                link = CameraLink(
                    node, self._receiver, self._workers, self._stand_ins, pipeline, setup, group, camera.depth_topic
                )
            except Exception as error:  # Such as two topics of different types that are remapped to one name.
                self.close()
                raise SettingError(f"cannot make the topics of {camera.topics.image}: {error}") from error
            self._links.append(link)
        self._log_topics()
        self._log_groups()

    def change(self, values: Mapping[str, Any], changed: Collection[str]) -> None:
        """Frames flow under the old values until the new ones have all been loaded."""
        self.setups = make_setups(values, changed, len(self._cameras), self.setups, self._renderer)
        for link, setup in zip(self._links, self.setups.cameras, strict=False):
            link.setup = setup
        if not {"model", "models"}.isdisjoint(changed):
            self._log_groups()

    def set_active(self, active: bool) -> None:
        for link in self._links:
            link.outputs.active = active
        self.refresh()

    def refresh(self) -> None:
        with self._lock:
            for link in self._links:
                link.refresh()
        self._stand_ins.expire()

    def diagnose(self) -> list[Any]:
        with self._lock:
            return [link.diagnose() for link in self._links]

    def close(self) -> bool:
        """Returns False if a thread is still inside a runtime."""
        with self._lock:
            links, self._links = self._links, []
        self._receiver.stop()
        self._renderer.stop()
        ended = [pool.stop(timeout_s=0.5) for pool in self._workers]
        for link in links:
            link.close()
        self._stand_ins.close()
        if cv2.getNumThreads() != self._opencv_threads:
            cv2.setNumThreads(self._opencv_threads)
        return all(ended) and not any(supervisor.busy for supervisor in self._supervisors)

    def _expand(self, parameter: str, topic: str) -> str:
        try:
            validate_topic_name(topic)
            return str(self._node.resolve_topic_name(topic, only_expand=True))
        except Exception as error:  # Its class differs between distributions.
            raise SettingError(f"{parameter}: {error}") from error

    def _remap(self, parameter: str, topic: str) -> str:
        return str(self._node.resolve_topic_name(self._expand(parameter, topic)))

    def _log_topics(self) -> None:
        log, resolve = self._node.get_logger(), self._node.resolve_topic_name
        for camera, setup in zip(self._cameras, self.setups.cameras, strict=True):
            for topic in (self._expand("cameras", camera.given), *camera.topics.infos):
                if resolve(topic) != topic:
                    log.info(f"{topic} is remapped to {resolve(topic)}")
            mask = setup.translator.mask
            hidden = f", leaving the {mask.hidden_share:.0%} that its mask hides" if mask else ""
            log.info(f"{camera.topics.image} -> {resolve(camera.topics.output(SUNNY_IMAGE))}{hidden}")

    def _log_groups(self) -> None:
        loaded: dict[tuple[str, ...], set[object]] = {}
        for camera, setup in zip(self._cameras, self.setups.cameras, strict=True):
            if len(camera.group) > 1:
                loaded.setdefault(camera.group, set()).add(setup.translator.selection)
        for group, models in loaded.items():
            if len(models) == 1:
                self._node.get_logger().info(f"{' and '.join(group)} share one correction")
            else:
                self._node.get_logger().warning(f"{' and '.join(group)} have different models, so they may disagree")
