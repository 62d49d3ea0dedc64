import argparse
import sys

from weather_i2i_ros.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)


def run(arguments: argparse.Namespace) -> int:
    from weather_i2i_ros.node.doctor import examine

    failed = False
    for finding in examine(arguments.model):
        print(f"{finding.verdict:5}{finding.subject}: {finding.text}")
        for line in finding.fix:
            print(f"       {line}")
        sys.stdout.flush()  # The next check may import a library that aborts.
        failed |= finding.verdict == "FAIL"
    return int(failed)
