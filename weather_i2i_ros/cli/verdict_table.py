"""A report's verdicts, for the terminal."""

from typing import Any

from weather_i2i_ros.cli.printing import plain
from weather_i2i_ros.reporting.page import figure


def print_verdicts(report: dict[str, Any]) -> None:
    methods = "model", *(["packaged"] if "tuning" in report else []), "gamma", "clahe"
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
