import argparse
import re
import sys
from pathlib import Path
from typing import Any

from weather_i2i_ros.cli import fleet, labels, options
from weather_i2i_ros.occlusions import KINDS

VERDICT_STATUS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, many=True)
    parser.add_argument("--camera", action="append", default=[], metavar="TOPIC", help="in a bag (default: all)")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder for report.html and report.json"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a report in DIR")
    options.add_translator(parser)
    parser.add_argument("--scene-mask", default="", metavar="FILE", help="as for translate")
    parser.add_argument("--group", action="append", default=[], metavar="A,B", help="as for translate")
    parser.add_argument(
        "--max-frames", type=options.count, metavar="N", help="how many frames to judge, evenly spaced (default: 600)"
    )
    parser.add_argument(
        "--fail-if",
        action="append",
        default=[],
        choices=("hurts", "not-ruled-out", "not-helps"),
        help=f"exit with {VERDICT_STATUS} if the model hurts or there is too little to judge; with not-ruled-out, also "
        "unless every harm is within tolerance; with not-helps, also if it helps on no task",
    )
    text = "how much of a harm you accept, such as objects_lost=2 or objects_lost_person=0.5"
    parser.add_argument("--tolerance", action="append", default=[], metavar="HARM=N", help=text)
    add = parser.add_argument_group("downstream models", options.DOWNSTREAM_MODEL).add_argument
    add("--detector", metavar="M", help="an object detector, or none (default: facebook/detr-resnet-50)")
    add("--segmenter", metavar="M", help="a semantic segmentation model")
    add("--depth-model", metavar="M", help="a monocular depth model")

    labels.add_arguments(parser.add_argument_group("boxes"))

    add = parser.add_argument_group("other ground truth").add_argument
    add("--masks", type=Path, metavar="DIR", help="class-index images named after the frames, for the segmenter")
    add("--void", type=int, metavar="N", help="the class in the masks to ignore (default: 255)")
    add("--depths", type=Path, metavar="DIR", help="depth images in 16-bit millimetres or float metres")
    add("--reference", type=Path, metavar="SUNNY", help="the same route driven in sun")
    add("--ceiling", type=Path, metavar="SUNNY", help="a second sunny drive, which shows the best possible figures")
    add("--aligned", action="store_true", help="take the reference frames as aligned to the pixel, unchecked")

    breaking_point = parser.add_argument_group("breaking point")
    add = breaking_point.add_argument
    text = "occlusions to try at each severity, such as fog or fog+raindrops (default: each kind)"
    add("--sweep", nargs="*", type=options.stack, metavar="KIND", help=text)
    options.add_ramp(breaking_point, "also try severities by seconds from the first frame, such as 0=0,30=5")
    add("--sweep-frames", type=options.count, metavar="N", help="how many frames the sweep uses (default: 40)")
    add("--seed", type=int, metavar="N", help="the seed of the occlusions (default: 0)")

    add = parser.add_argument_group("diversity of a guided generator").add_argument
    text = "measure IS, CIS and LPIPS on N frames in N styles (default: 100); needs --reference"
    add("--diversity", type=options.count, nargs="?", const=100, metavar="N", help=text)
    add("--baseline", type=Path, metavar="M", help="another generator to compare, such as RUN/entangled/model")
    add("--params", type=Path, metavar="FILE", help="an occlusion to render on the model's frames")
    fleet.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from weather_i2i_ros.cli.printing import plain
    from weather_i2i_ros.cli.verdict_table import print_advice, print_verdicts
    from weather_i2i_ros.evaluation.advice import gate_failures

    report = _report(arguments)
    print_verdicts(report)
    print_advice(report)
    print(f"wrote {arguments.out / 'report.html'} and {arguments.out / 'report.json'}")
    if fleet.any_failed(report):
        return 1
    failures = list(gate_failures(report, arguments.fail_if))
    sys.stdout.flush()
    for failure in failures:
        print(plain(f"the gate fails: {failure}"), file=sys.stderr)
    return VERDICT_STATUS if failures else 0


def _report(arguments: argparse.Namespace) -> dict[str, Any]:
    from dataclasses import fields, replace

    from weather_i2i_ros.cli.printing import print_skipped
    from weather_i2i_ros.evaluation.options import Options
    from weather_i2i_ros.evaluation.recording import evaluate_recording
    from weather_i2i_ros.fleet.run import evaluate_fleet
    from weather_i2i_ros.fleet.work import Evaluation

    given = {field.name: value for field in fields(Options) if (value := getattr(arguments, field.name)) is not None}
    given |= labels.chosen(arguments)
    given["tolerance"] = tuple(text for texts in arguments.tolerance for text in re.split(r",(?=[^,]*=)", texts))
    if arguments.detector == "none":
        given["detector"] = None
    if arguments.sweep == []:
        given["sweep"] = KINDS
    sources, out = arguments.sources, arguments.out
    translation = options.translation(arguments, arguments.camera)
    groups = tuple(tuple(text.replace(",", " ").split()) for text in arguments.group)
    translation = replace(translation, scene_mask=arguments.scene_mask, groups=groups)
    if fleet.wanted(arguments):
        work = Evaluation(translation, Options(**given), arguments.command)
        return evaluate_fleet(sources, out, work, fleet.chosen(arguments), fleet.progress(len(sources)))
    report, skipped = evaluate_recording(sources[0], out, translation, Options(**given), arguments.command)
    print_skipped(skipped)
    return report
