"""Self-contained HTML pages, each with the same content beside it as JSON."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import jinja2

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.images.frame import Array, at_width
from weather_i2i_ros.reporting.plots import bar_plot, interval_plot, line_plot

MIN_PICTURE_WIDTH = 600


def jpeg(rgb: Array) -> bytes:
    while rgb.shape[1] >= 2 * MIN_PICTURE_WIDTH:  # Halving is several times quicker than any other reduction.
        rgb = at_width(rgb, rgb.shape[1] // 2)
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()


def data_url(data: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(data).decode()


def figure(value: float | None, signed: bool = False, beside: float = 0) -> str:
    """It gets no more digits than the larger figure that it stands `beside`."""
    if value is None:
        return "–"
    size = max(abs(value), beside)
    digits = 1 if size >= 2 or size < 5e-4 else 2 if size >= 1 or (signed and size >= 0.1) else 3
    sign = "+" if signed and round(value, digits) else ""
    return f"{round(value, digits) + 0.0:{sign}.{digits}f}".replace("-", "−")


def difference(result: Mapping[str, Any], unit: str = "") -> str:
    """With its interval, if it has one."""
    ends = result.get("interval", ())
    middle, *texts = (figure(x, True, max(map(abs, ends), default=0)) for x in (result.get("difference"), *ends))
    return f"{middle}{unit} [{', '.join(texts)}]" if ends else f"{middle}{unit}"


def render(template: str, **values: Any) -> bytes:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"figure": figure, "difference": difference}
    pages.globals |= {"line_plot": line_plot, "bar_plot": bar_plot, "interval_plot": interval_plot}
    return pages.get_template(template).render(**values).encode(errors="replace")


def write_report(report: dict[str, Any], folder: Path, template: str = "report.html") -> None:
    with staged(folder, merge=True) as draft:
        draft.mkdir()
        (draft / "report.html").write_bytes(render(template, **report))
        (draft / "report.json").write_text(json.dumps(report, indent=1, allow_nan=False))
