"""Options that several verbs share."""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weather_i2i_ros.errors import SettingError

if TYPE_CHECKING:
    from weather_i2i_ros.inference.translator import Translator
    from weather_i2i_ros.processing.translate import TranslateOptions
    from weather_i2i_ros.recordings.recording import Recording

DOWNSTREAM_MODEL = "FILE.onnx, FILE.py:FUNCTION, MODULE:FUNCTION or a Hugging Face name"


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0, got {text}")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, got {text}")
    return int(text)


def stack(text: str) -> str:
    """A kind of occlusion, or several joined by a plus."""
    from weather_i2i_ros.occlusions import kinds_of

    with _as_usage_error():
        return "+".join(kinds_of(text))


def add_ramp(parser: "argparse._ActionsContainer", text: str) -> None:
    def ramp(word: str) -> str:
        from weather_i2i_ros.occlusions.ramp import Ramp

        with _as_usage_error():
            return str(Ramp.parse([word]))

    parser.add_argument("--ramp", type=ramp, metavar="SECONDS=SEVERITY,...", help=text)


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="", metavar="M", help="a model folder (default: the packaged model)")


def add_style(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--style", type=int, default=0, metavar="N", help="a guided generator's look (default: 0)")


def add_translator(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_style(parser)
    parser.add_argument(
        "--strength", type=float, default=1.0, metavar="S", help="how far to translate, 0 to 1 (default: 1)"
    )
    parser.add_argument("--backend", default="auto", help="auto (default), tensorrt, torch or cpu")


def translator(arguments: argparse.Namespace, recording: "Recording | None" = None) -> "Translator":
    from weather_i2i_ros.processing.translate import TranslateOptions

    chosen = TranslateOptions(arguments.model, arguments.strength, arguments.backend, arguments.style)
    return chosen.translator(recording)


def translation(arguments: argparse.Namespace, cameras: list[str]) -> "TranslateOptions":
    from weather_i2i_ros.processing.translate import TranslateOptions

    return TranslateOptions(
        model=arguments.model,
        strength=arguments.strength,
        backend=arguments.backend,
        style=arguments.style,
        sequence=arguments.sequence,
        cameras=tuple(cameras),
        bit_depth=arguments.bit_depth,
        overwrite=arguments.overwrite,
    )


def add_input(parser: argparse.ArgumentParser, many: bool = False) -> None:
    text = "a bag, a video, a folder of images or an image"
    parser.add_argument(
        "sources" if many else "source", nargs="+" if many else None, type=Path, metavar="IN", help=text
    )
    parser.add_argument("--sequence", action="store_true", help="a folder is one drive at 10 Hz, not unrelated stills")
    add_bit_depth(parser)


def add_bit_depth(parser: argparse.ArgumentParser) -> None:
    text = "how many bits of 16-bit samples are in use, 8 to 16 (default: 0, estimate it)"
    parser.add_argument("--bit-depth", type=int, choices=(0, *range(8, 17)), default=0, metavar="BITS", help=text)


def add_camera(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--camera", metavar="TOPIC", help="the image topic, in a bag with several cameras")


def add_parameters(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--params", type=Path, action="append", default=[], metavar="FILE", help=purpose)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="wins over --params")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="of the same sort as IN")
    parser.add_argument("--camera", action="append", default=[], metavar="TOPIC", help="in a bag (default: all)")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run's output at OUT")
    text = "in a bag, the result takes the camera's own topic and encoding"
    parser.add_argument("--replace", action="store_true", help=text)
    text = "of the bag that is written (default: the source's, or sqlite3 for ROS 1)"
    parser.add_argument("--storage", choices=("mcap", "sqlite3"), default="", help=text)
    add_for_camera(parser, "--output-namespace", "/NAME", "put a camera's outputs below /NAME")


def add_for_camera(parser: argparse.ArgumentParser, option: str, metavar: str, text: str, kind: Any = str) -> None:
    """An option that is given once for each camera, as TOPIC=VALUE."""

    def pair(word: str) -> tuple[str, Any]:
        topic, _, value = (part.strip() for part in word.partition("="))
        with suppress(ValueError):
            if topic and value:
                return topic, kind(value)
        raise argparse.ArgumentTypeError(f"must be TOPIC={metavar}, got {word!r}")

    parser.add_argument(option, type=pair, action=_OncePerCamera, default=(), metavar=f"TOPIC={metavar}", help=text)


class _OncePerCamera(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option: str | None = None
    ) -> None:
        topic, value = "/" + values[0].lstrip("/"), values[1]
        given = dict(getattr(namespace, self.dest))
        if given.setdefault(topic, value) != value:
            raise argparse.ArgumentError(self, f"given twice for {topic}; choose one")
        setattr(namespace, self.dest, tuple(given.items()))
