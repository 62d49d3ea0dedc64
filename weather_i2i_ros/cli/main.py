"""Finds the verb, imports its module alone, and turns errors into messages."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from typing import Any

from weather_i2i_ros import __version__
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.threads import let_idle_threads_sleep

PROGRAM = "weather-i2i"
VERBS = {
    "demo": "play a drive through the real node and write a side-by-side video",
    "translate": "turn a bag, a video, a folder or an image sunny",
    "evaluate": "say whether translation helps perception on a recording",
    "frames": "export a bag's or a video's frames, for labelling",
    "tune": "fit the packaged model to your own detector and recording",
    "occlude": "add raindrops, dirt, fog or a fence to a recording",
    "estimate": "fit an occlusion's parameters to unpaired clear and occluded frames",
    "inspect": "show a recording's cameras, rates, gaps and GPS quality, or what its cameras see",
    "doctor": "check this machine and print the fixes",
    "build-engine": "build TensorRT engines ahead of time",
    "pair": "match an adverse drive with a sunny one, for training",
    "train": "train a generator and export it",
}
# A verb's import fails on one of these when its extra is not installed.
_EXTRAS = {
    **dict.fromkeys(("cma", "torch", "onnx", "onnx2torch", "onnxscript", "safetensors", "tensorboard"), "train"),
    **dict.fromkeys(("jinja2", "lpips", "scipy", "skimage", "timm", "torchvision", "transformers"), "evaluate"),
    **dict.fromkeys(("rclpy", "sensor_msgs"), "ros"),
    "ray": "ray",
}
_VERB_EXTRAS = {"evaluate": "evaluate", "occlude": "occlusions"} | dict.fromkeys(
    ("estimate", "pair", "train", "tune"), "train"
)


class _StoreOnce(argparse.Action):
    """argparse's own action keeps the last of an option's values, and drops the others in silence."""

    _stored_in: argparse.Namespace | None = None

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option: str | None = None
    ) -> None:
        if option and self._stored_in is namespace and values != getattr(namespace, self.dest):
            several = self.nargs in ("*", "+")
            raise argparse.ArgumentError(
                self, f"given twice; {'list all its values after one' if several else 'choose one'}"
            )
        self._stored_in = namespace
        setattr(namespace, self.dest, values)


def verb_parser(verb: str) -> argparse.ArgumentParser:
    module = importlib.import_module(f"weather_i2i_ros.cli.{verb.replace('-', '_')}")
    parser = argparse.ArgumentParser(f"{PROGRAM} {verb}", description=f"{VERBS[verb][0].upper()}{VERBS[verb][1:]}.")
    for default in (None, "store"):
        parser.register("action", default, _StoreOnce)
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        PROGRAM,
        usage=f"{PROGRAM} VERB [-h] ...",
        description="Weather normalisation for vehicle cameras.",
        epilog="verbs:\n" + "\n".join(f"  {verb:14}{text}" for verb, text in VERBS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("verb", choices=VERBS, metavar="VERB")
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    verb = parser.parse_args(words[:1]).verb
    let_idle_threads_sleep()
    arguments = verb_parser(verb).parse_intermixed_args(words[1:])
    arguments.command = shlex.join([PROGRAM, *words])

    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the locale cannot spell must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    for package in ("weather_i2i_ros", "offline_training"):
        logging.getLogger(package).setLevel(logging.INFO)
    keep_freed_frames()
    atexit.register(gc.freeze)  # Collecting the libraries' objects at exit takes a quarter of a second.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are cleared away.
    try:
        return int(arguments.run(arguments) or 0)
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        extra = extra if extra == "ray" else _VERB_EXTRAS.get(verb, extra)
        source = "source your ROS install or " if extra == "ros" else ""
        print(f"{PROGRAM}: {verb} needs {error.name}: {source}`pip install '.[{extra}]'`", file=sys.stderr)
    except BrokenPipeError:  # As after `| head`. Closing the stream at exit would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (WeatherError, OSError) as error:
        print(f"{PROGRAM}: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 1


if __name__ == "__main__":
    sys.exit(main())
