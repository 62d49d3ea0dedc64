import argparse
from pathlib import Path
from typing import Any

from weather_i2i_ros.cli import fleet, options
from weather_i2i_ros.errors import RecordingError
from weather_i2i_ros.occlusions import KINDS

VERDICT_STATUS = 3
_MODEL_HELP = "FILE.onnx, FILE.py:FUNCTION, MODULE:FUNCTION or a Hugging Face name"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, many=True)
    options.add_camera(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for report.html and report.json")
    parser.add_argument("--overwrite", action="store_true", help="replace a report in DIR")
    options.add_translator(parser)
    parser.add_argument("--max-frames", type=options.count, default=600, metavar="N", help="to judge (default: 600)")
    parser.add_argument(
        "--fail-if", choices=("hurts", "not-helps"), help=f"exit with {VERDICT_STATUS} if the model does"
    )
    models = parser.add_argument_group("downstream models", _MODEL_HELP)
    models.add_argument("--detector", metavar="M", help="or none (default: facebook/detr-resnet-50)")
    models.add_argument("--segmenter", metavar="M")
    models.add_argument("--depth-model", metavar="M")
    sweep = parser.add_argument_group("breaking point")
    sweep.add_argument(
        "--sweep", nargs="*", choices=KINDS, metavar="KIND", help="occlusions to try (default: all four)"
    )
    sweep.add_argument("--sweep-frames", type=options.count, metavar="N", help="default: 40")
    sweep.add_argument("--seed", type=int, metavar="N", help="default: 0")
    styles = parser.add_argument_group("diversity of a guided generator")
    styles.add_argument(
        "--diversity", type=options.count, nargs="?", const=100, metavar="N", help="N frames in N styles (default: 100)"
    )
    styles.add_argument("--baseline", type=Path, metavar="M", help="another generator, such as RUN/entangled/model")
    styles.add_argument("--params", type=Path, metavar="FILE", help="an occlusion to render on the model's frames")
    truth = parser.add_argument_group("truth")
    truth.add_argument("--labels", type=Path, metavar="COCO.json", help="boxes")
    truth.add_argument("--masks", type=Path, metavar="DIR", help="class-index images, named after the frames")
    truth.add_argument("--void", type=int, default=255, metavar="N", help="the class to ignore (default: 255)")
    truth.add_argument("--depths", type=Path, metavar="DIR", help="16-bit millimetres or float metres")
    truth.add_argument("--reference", type=Path, metavar="SUNNY", help="the same route in sun")
    truth.add_argument("--ceiling", type=Path, metavar="SUNNY", help="a second sunny drive, for the best possible")
    truth.add_argument("--aligned", action="store_true", help="take the reference as aligned to the pixel")
    truth.add_argument("--no-check", action="store_true", help="trust positions, names or order")
    fleet.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    report = _many(arguments) if fleet.wanted(arguments) else _one(arguments, arguments.sources[0])
    _print_verdicts(report)
    print(f"wrote {arguments.out / 'report.html'} and {arguments.out / 'report.json'}")
    if fleet.any_failed(report.get("recordings", {})):
        return 1
    verdicts = {by_method.get("model") for by_method in report["verdicts"].values()}
    failed = "hurts" in verdicts or (arguments.fail_if == "not-helps" and "helps" not in verdicts)
    return VERDICT_STATUS if arguments.fail_if and failed else 0


def _many(arguments: argparse.Namespace) -> dict[str, Any]:
    from weather_i2i_ros.fleet.merge import merge
    from weather_i2i_ros.reporting.page import write_report

    recordings = fleet.run("evaluate", arguments)
    done = (name for name, outcome in recordings.items() if outcome["state"] != "failed")
    report = merge({name: arguments.out / name / "report.json" for name in done}) | {"recordings": recordings}
    write_report(report, arguments.out, "fleet.html")
    return report


def _one(arguments: argparse.Namespace, source: Path) -> dict[str, Any]:
    from dataclasses import fields

    from weather_i2i_ros.cli.printing import print_skipped
    from weather_i2i_ros.evaluation.options import Options
    from weather_i2i_ros.evaluation.run import evaluate
    from weather_i2i_ros.recordings.outputs import check_output
    from weather_i2i_ros.recordings.paths import open_recording
    from weather_i2i_ros.reporting.page import write_report

    check_output(source, arguments.out / "report.html", arguments.overwrite, folder=False)
    check_output(source, arguments.out / "report.json", arguments.overwrite, folder=False)
    if arguments.out.is_file():
        raise RecordingError(f"--out must be a folder, and {arguments.out} is a file")
    given = {field.name: value for field in fields(Options) if (value := getattr(arguments, field.name)) is not None}
    if arguments.detector == "none":
        given["detector"] = None
    if arguments.sweep == []:
        given["sweep"] = KINDS
    recording = open_recording(source, arguments.sequence, arguments.camera)
    report = evaluate(recording, options.translator(arguments, recording), Options(**given))
    write_report(report, arguments.out)
    print_skipped(recording.skipped)
    return report


def _print_verdicts(report: dict[str, Any]) -> None:
    from weather_i2i_ros.cli.printing import plain
    from weather_i2i_ros.reporting.page import figure

    methods = "model", "gamma", "clahe"
    print(f"{'':38}{'raw':>7}" + "".join(f"{method:>8}{'':14}" for method in methods).rstrip())
    for task in report["tasks"].values():
        results = task["methods"]
        if task["kind"] != "figure" or task["title"].startswith("Agreement"):
            cells = (f"{figure(results[m]['score']):>8}  {results[m].get('verdict', ''):12}" for m in methods)
            print(f"{plain(task['title']):38}{figure(results['raw']['score']):>7}{''.join(cells)}".rstrip())
    for task in report["sweep"]["tasks"].values() if report.get("sweep") else ():
        for kind, curves in task["kinds"].items():
            alone, translated = (curves[method]["breaks_at"] for method in ("raw", "model"))
            print(
                plain(f"{task['title']} under {kind}: breaks at severity {alone}; translated, {translated}").replace(
                    "None", "none"
                )
            )
    for name, scores in report["diversity"]["methods"].items() if report.get("diversity") else ():
        print(f"diversity, {name}: " + ", ".join(f"{key.upper()} {value:.3f}" for key, value in scores.items()))
    for what, why in report.get("left_out", {}).items():
        print(plain(f"left out: {what}: {why}"))
