import argparse
from pathlib import Path

from weather_i2i_ros.cli import options
from weather_i2i_ros.conditions.thresholds import Thresholds
from weather_i2i_ros.errors import SettingError

_THRESHOLDS = {
    "soiled_share": ("SHARE", "a lens is soiled when more of the scene is hidden"),
    "blocked_share": ("SHARE", "and blocked when more than this is"),
    "frozen_after": ("SECONDS", "how long a picture must repeat to be frozen; 0 is never"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    text = "write each frame's condition, lens and frozen there, and sum them up"
    parser.add_argument("--conditions", type=Path, metavar="FILE.csv", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier table of conditions")
    parser.add_argument("--camera", action="append", default=[], metavar="TOPIC", help="in the table (default: all)")
    parser.add_argument("--scene-mask", default="", metavar="FILE", help="as for translate")
    text = "a folder that `train conditions` wrote (default: the packaged one)"
    parser.add_argument("--conditions-model", default="", metavar="M", help=text)
    for name, (unit, text) in _THRESHOLDS.items():
        default = getattr(Thresholds, name)
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=float, default=default, metavar=unit, help=f"{text} (default: {default:g})")


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.cli.printing import plain, print_skipped
    from weather_i2i_ros.recordings.paths import is_bag, open_media
    from weather_i2i_ros.reporting.describe import describe_bag, describe_media

    if arguments.conditions:
        _conditions(arguments)
        return
    changed = [name for name in _THRESHOLDS if getattr(arguments, name) != getattr(Thresholds, name)]
    if given := changed + [name for name in ("camera", "scene_mask", "conditions_model") if getattr(arguments, name)]:
        raise SettingError(f"--{given[0].replace('_', '-')} needs --conditions FILE.csv")
    source = arguments.source
    recording = None if is_bag(source) else open_media(source, arguments.sequence, arguments.bit_depth)
    for line in describe_media(recording) if recording else describe_bag(source):
        print(plain(line))
    if recording:
        print_skipped(recording.skipped)


def _conditions(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from weather_i2i_ros.cli.printing import plain, print_skipped
    from weather_i2i_ros.conditions.monitor import Monitor
    from weather_i2i_ros.processing.conditions import check_table_output, write_conditions
    from weather_i2i_ros.recordings.cameras import open_cameras
    from weather_i2i_ros.reporting.conditions import describe_conditions

    thresholds = {name: getattr(arguments, name) for name in _THRESHOLDS}
    monitor = Monitor(arguments.conditions_model, mask=arguments.scene_mask or None, **thresholds)
    check_table_output(arguments.source, arguments.conditions, arguments.overwrite)
    recording = open_cameras(arguments.source, arguments.sequence, arguments.camera, arguments.bit_depth)
    rows = write_conditions(recording, monitor, arguments.conditions)
    for line in describe_conditions(tqdm(rows, total=recording.length, unit="frame", disable=None)):
        print(plain(line))
    print_skipped(recording.skipped)
    print(plain(f"wrote {arguments.conditions}"))
