"""A folder or a video written again with an occlusion."""

from contextlib import ExitStack
from pathlib import Path

from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images.compressed import encode_grey
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.occlusions.occlusion import Occlusion
from weather_i2i_ros.processing.pictures import rewrite
from weather_i2i_ros.recordings.maps import MapFolder
from weather_i2i_ros.recordings.shots import Shot
from weather_i2i_ros.recordings.stills import Stills
from weather_i2i_ros.recordings.video import Video
from weather_i2i_ros.recordings.written import staged_folder


def mask_name(name: str) -> str:
    return Path(name).with_suffix(".png").as_posix()


def occlude_pictures(
    recording: Stills | Video,
    out: Path,
    occlusion: Occlusion,
    depth: Path | None,
    masks: Path | None,
    weather: Translator | None = None,
) -> int:
    depths = MapFolder(depth, recording.listing()) if depth else None
    with ExitStack() as stack:
        mask_folder = stack.enter_context(staged_folder(masks)) if masks else None

        def occlude(shot: Shot) -> Frame:
            if depths and shot.name not in depths:
                raise FrameError(f"{depth} has no depth for it")
            scene = weather.run(shot.frame).frame if weather else shot.frame
            result = occlusion.process(scene, shot.stamp, shot.camera, depth=depths.read(shot.name) if depths else None)
            if mask_folder:
                file = mask_folder / mask_name(shot.name)
                if file.exists():
                    raise RecordingError(f"two frames share the stem of {shot.name}, so their masks would too")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(encode_grey(result.mask))
            return result.frame

        return rewrite(recording, out, occlude)
