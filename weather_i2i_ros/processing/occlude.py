"""A folder or a video written again with an occlusion."""

from contextlib import ExitStack
from pathlib import Path

from weather_i2i_ros.errors import FrameError, RecordingError
from weather_i2i_ros.images.compressed import encode_grey
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.translator import Translator
from weather_i2i_ros.occlusions.occlusion import Renderer
from weather_i2i_ros.processing.media import rewrite
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.recordings.ownership import staged_folder
from weather_i2i_ros.recordings.recording import StampedFrame
from weather_i2i_ros.recordings.sidecars import SidecarFiles
from weather_i2i_ros.recordings.video import Video


def mask_name(name: str) -> str:
    return Path(name).with_suffix(".png").as_posix()


def occlude_media(
    recording: ImageFiles | Video,
    out: Path,
    occlusion: Renderer,
    depth: Path | None,
    masks: Path | None,
    weather: Translator | None = None,
) -> int:
    depths = SidecarFiles(depth, recording.listing()) if depth else None
    with ExitStack() as stack:
        mask_folder = stack.enter_context(staged_folder(masks)) if masks else None

        def occlude(stamped: StampedFrame) -> Frame:
            if depths and stamped.name not in depths:
                raise FrameError(f"{depth} has no depth for it")
            scene = weather.run(stamped.frame).frame if weather else stamped.frame
            result = occlusion.process(
                scene, stamped.stamp, stamped.camera, depth=depths.read(stamped.name) if depths else None
            )
            if mask_folder:
                file = mask_folder / mask_name(stamped.name)
                if file.exists():
                    raise RecordingError(f"two frames share the stem of {stamped.name}, so their masks would too")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(encode_grey(result.mask))
            return result.frame

        return rewrite(recording, out, occlude)
