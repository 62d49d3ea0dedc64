"""A report's verdicts and advice, for the terminal."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from weather_i2i_ros.cli.printing import plain
from weather_i2i_ros.reporting.page import difference, figure


def print_verdicts(report: dict[str, Any]) -> None:
    for line in (*_table(report), *_extras(report)):
        print(plain(line))


def print_advice(report: dict[str, Any]) -> None:
    advice = report["advice"]
    print()
    for line in (advice["headline"], *(f"  {text}" for text in (*advice["reasons"], *advice["steps"]))):
        print(plain(line))
    for warning in report["warnings"]:
        print(plain(f"warning: {warning}"))


def _table(report: dict[str, Any]) -> Iterator[str]:
    others = *(["packaged"] if "tuning" in report else []), "clahe", "gamma"
    names = [text for method in others for text in (method, "")]
    rows, harms = [["", "raw", "model", "from raw [95%]", "", *names]], []
    for key, task in report["tasks"].items():
        if task["kind"] == "figure" and "threshold" not in task and key not in ("agreement", "changed"):
            continue
        raw, model, *rest = (task["methods"].get(method, {}) for method in ("raw", "model", *others))
        title = task["title"] + (f" at {task['threshold']:g}" if "threshold" in task else "")
        title += f" ({task['unit']})" if task["unit"] else ""
        if task["kind"] == "harm":
            cells = [(figure(own.get("difference"), signed=True), own.get("verdict", "")) for own in rest]
            harms.append([title, f"{task['tolerance']:g}", "", difference(model), model["verdict"], *chain(*cells)])
        else:
            scores = figure(raw.get("score")), figure(model.get("score"))
            change = difference(model) if "interval" in model else ""
            cells = [(figure(own.get("score")), own.get("verdict", "")) for own in rest]
            rows.append([title, *scores, change, model.get("verdict", ""), *chain(*cells)])
    rows += [[""] * len(rows[0]), ["", "tolerance", "model", "from raw [95%]", "", *names], *harms] if harms else []
    widths = [max(len(plain(cell)) for cell in column) for column in zip(*rows, strict=True)]
    numbers = {1, 2, *range(5, len(widths), 2)}
    for row in rows:
        padded = (format(plain(cell), f"{'>' if n in numbers else '<'}{widths[n]}") for n, cell in enumerate(row))
        yield "  ".join(padded).rstrip()


def _extras(report: dict[str, Any]) -> Iterator[str]:
    for task in report["sweep"]["tasks"].values() if report.get("sweep") else ():
        for kind, curves in task["kinds"].items():
            for method, after in (("raw", ""), ("clahe", ", after CLAHE"), ("model", ", translated")):
                yield f"{task['title']} under {kind}{after}: {curves[method]['summary']}"
    if caveat := (report.get("sweep") or {}).get("caveat"):
        yield caveat
    for name, scores in report["diversity"]["methods"].items() if report.get("diversity") else ():
        yield f"diversity, {name}: " + ", ".join(f"{key.upper()} {value:.3f}" for key, value in scores.items())
    for what, why in report.get("left_out", {}).items():
        yield f"not measured: {what.replace('_', ' ')}: {why}"
