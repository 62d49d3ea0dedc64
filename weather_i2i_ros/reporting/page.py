"""Self-contained HTML pages, each with the same content beside it as JSON."""

import base64
import json
from pathlib import Path
from typing import Any

import cv2
import jinja2

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.reporting.plots import line_plot

PICTURE_WIDTH = 800


def jpeg(rgb: Array) -> bytes:
    bgr = cv2.cvtColor(at_width(rgb, PICTURE_WIDTH), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()


def data_url(data: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()


def figure(value: float | None, signed: bool = False) -> str:
    if value is None:
        return "–"
    digits = 1 if abs(value) >= 1 or value == 0 else 2 if abs(value) >= 0.1 and signed else 3
    return f"{value:{'+' if signed else ''}.{digits}f}".replace("-", "−")


def render(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["figure"] = figure
    pages.globals["line_plot"] = line_plot
    return pages.get_template(template).render(**values).encode(errors="replace")


def write_report(report: dict[str, Any], folder: Path, template: str = "report.html") -> None:
    with staged(folder, merge=True) as draft:
        draft.mkdir()
        (draft / "report.html").write_bytes(render(template, **report))
        (draft / "report.json").write_text(json.dumps(report, indent=1, allow_nan=False))
