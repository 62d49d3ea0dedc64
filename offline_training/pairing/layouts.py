"""The public data sets of paired weather, as recordings."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.paths import open_recording
from weather_i2i_ros.recordings.recording import Recording
from weather_i2i_ros.recordings.track import Places, make_track
from weather_i2i_ros.settings import suggestion

ACDC_ADVERSE, ACDC_SUNNY = "_rgb_anon.png", "_rgb_ref_anon.png"


def open_drive(path: Path, camera: str | None, sunny: bool, bit_depth: int = 0) -> Recording:
    for version in (path.parent, path):
        if (version / "scene.json").is_file() and (version == path or not path.exists()):
            return Ithaca365(version, path.name, camera or "cam0", bit_depth)
    recording = open_recording(path, camera=camera, any_camera=sunny, bit_depth=bit_depth)
    ending = ACDC_SUNNY if sunny else ACDC_ADVERSE
    if isinstance(recording, ImageFiles) and (names := [name for name in recording.names if name.endswith(ending)]):
        return Acdc(path, names=names, bit_depth=bit_depth)
    return recording


class Acdc(ImageFiles):
    """The adverse or the clear frames under any folder of rgb_anon. It brings its own splits."""

    def stem(self, name: str) -> str:
        return Path(name).name.removesuffix(ACDC_ADVERSE).removesuffix(ACDC_SUNNY)

    def split(self, name: str) -> str:
        split = (self.folder.resolve() / name).parent.parent.name
        return split if split in ("val", "test") else "train"

    def places(self) -> None:
        return None


class Ithaca365(ImageFiles):
    """One traversal, given as ROOT/VERSION/SCENE."""

    def __init__(self, version: Path, scene: str, channel: str, bit_depth: int = 0) -> None:
        def table(name: str) -> list[dict[str, Any]]:
            return list(json.loads((version / f"{name}.json").read_bytes()))

        try:
            scenes = {row["name"]: row["token"] for row in table("scene")}
            if scene not in scenes:
                raise RecordingError(f"name a traversal as {version}/SCENE; {suggestion(scene, scenes)}")
            samples = {row["token"] for row in table("sample") if row["scene_token"] == scenes[scene]}
            sensors = {row["token"] for row in table("sensor") if row["channel"] == channel}
            mounts = {row["token"] for row in table("calibrated_sensor") if row["sensor_token"] in sensors}
            rows = [
                r
                for r in table("sample_data")
                if r["sample_token"] in samples and r["calibrated_sensor_token"] in mounts
            ]
            rows.sort(key=lambda row: row["timestamp"])
            poses = {row["token"]: row["translation"][:2] for row in table("ego_pose")}
            self._times = np.array([row["timestamp"] for row in rows], float) / 1e6
            self._points = np.array([poses[row["ego_pose_token"]] for row in rows], float)
            names = [row["filename"] for row in rows]
        except (KeyError, ValueError, TypeError) as error:
            raise RecordingError(f"{version} is not laid out as Ithaca365: {error!r}") from error
        if not names:
            raise RecordingError(f"the traversal {scene} has no frames from {channel}")
        super().__init__(version.resolve().parent, names=names, bit_depth=bit_depth)

    def places(self) -> Places:
        return make_track("ego_pose.json", self._times, self._points, geographic=False).places(self._times)
