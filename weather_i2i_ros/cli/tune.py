import argparse
from pathlib import Path

from weather_i2i_ros.cli import labels, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_camera(parser)
    parser.add_argument("--detector", required=True, metavar="M", help=options.DOWNSTREAM_MODEL)
    labels.add_arguments(parser, "without them, clear frames are model-labelled and put under simulated weather")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="for the model and its report")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier tuning in RUN")
    text = "for the fitting; judging the result comes on top (default: 10)"
    parser.add_argument("--minutes", type=options.positive, default=10.0, metavar="N", help=text)


def run(arguments: argparse.Namespace) -> None:
    from offline_training.tuning.run import MODEL, require_own_run, tune
    from weather_i2i_ros.cli.printing import plain, print_skipped
    from weather_i2i_ros.cli.verdict_table import print_advice, print_verdicts
    from weather_i2i_ros.evaluation.options import Options
    from weather_i2i_ros.recordings.cameras import BagCameras, open_cameras
    from weather_i2i_ros.recordings.outputs import check_output

    check_output(arguments.source, arguments.out, arguments.overwrite, folder=True)
    require_own_run(arguments.out)
    chosen, topics = Options(arguments.detector, **labels.chosen(arguments)), list(filter(None, [arguments.camera]))
    recording = open_cameras(arguments.source, arguments.sequence, topics, arguments.bit_depth)
    if isinstance(recording, BagCameras):
        recording.require_one("a model is tuned on one camera")
    report = tune(recording, chosen, arguments.out, arguments.minutes, arguments.command)
    print_skipped(recording.skipped)
    print_verdicts(report)
    decisions = report["tuning"]["conditions"]
    for condition, decision in decisions.items():
        print(plain(f"{condition}: {'tuned' if decision['kept'] else 'left as it was'}: {decision['reason']}"))
    if not any(decision["kept"] for decision in decisions.values()):
        print("nothing better was found, so the model is the packaged one")
    print_advice(report)
    print(f"wrote {arguments.out / MODEL} and {arguments.out / 'report.html'}")
