import argparse
import re

from weather_i2i_ros.cli import options


def _shape(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d+)\s*[x×]\s*(\d+)", text.strip().lower()):
        return int(match[2]), int(match[1])
    raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1920x1080, got {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "--size", type=_shape, nargs="+", action="extend", metavar="WxH", help="camera sizes (default: 1920x1080)"
    )


def run(arguments: argparse.Namespace) -> None:
    from weather_i2i_ros.images.frame import check_size
    from weather_i2i_ros.inference.translator import Translator

    shapes = arguments.size or [(1080, 1920)]
    for shape in shapes:
        check_size(*shape)
    translator = Translator(arguments.model, backend="tensorrt")
    if translator.model.look:
        print(f"{translator.model.look} runs on the CPU, and needs no engine")
        return

    from weather_i2i_ros.errors import BackendError
    from weather_i2i_ros.inference.tensorrt_engine import cache_entry

    for shape in shapes:
        translator.selection.prepare(shape)
        entry = cache_entry(translator.model, shape)
        if entry.load() is None:
            raise BackendError(f"the engine was built but could not be saved at {entry.path}")
        print(f"{shape[1]}x{shape[0]} reproduces the probe: {entry.path}")
