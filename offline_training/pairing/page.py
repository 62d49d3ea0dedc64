"""The page that shows what `pair` found: the route, its coverage and the worst pairs."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from offline_training.pairing.registration import warped
from offline_training.pairing.table import Pair
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.frame import Array
from weather_i2i_ros.recordings.recording import evenly
from weather_i2i_ros.recordings.route import Route
from weather_i2i_ros.reporting.page import data_url, jpeg, render

PAGE = "pairs.html"
SHOWN = 6
MAX_DOTS = 2000


def write_page(folder: Path, pairs: list[Pair], places: list[Array | None], sunny: Route, lines: list[str]) -> None:
    def example(pair: Pair) -> dict[str, Any]:
        adverse, reference = (read_image(folder / name).to_rgb() for name in (pair.adverse, pair.sunny))
        reference = warped(cv2.resize(reference, adverse.shape[1::-1]), pair.warp)
        pictures = {"before": data_url(jpeg(adverse)), "after": data_url(jpeg(reference))}
        return {"pair": pair, "size": (1, 1), "boxes": {}, **pictures}

    ranked = sorted(pairs, key=lambda pair: pair.alignment)
    examples = {"Worst": ranked[:SHOWN], "Typical": ranked[len(ranked) // 2 :][:2]}
    page = render(
        "pairs.html",
        lines=lines,
        pairs=pairs,
        coverage=len({pair.sunny for pair in pairs}) / len(sunny.names),
        route=_map(pairs, places, sunny),
        examples={title: list(map(example, chosen)) for title, chosen in examples.items()},
    )
    (folder / PAGE).write_bytes(page)


def _map(pairs: list[Pair], places: list[Array | None], sunny: Route) -> dict[str, Any] | None:
    """Metres east and south, as SVG counts them."""
    if not sunny.places:
        return None
    route = sunny.places.points[np.isfinite(sunny.places.points[:, 0])]
    up = route[0] / np.linalg.norm(route[0]) if sunny.places.geographic else np.array([0.0, 0, 1])
    east = np.cross([0, 0, 1], up) if sunny.places.geographic else np.array([1.0, 0, 0])
    axes = np.stack([east, -np.cross(up, east)], 1) / np.linalg.norm(east)
    flat = (route - route[0]) @ axes
    size = max(np.ptp(flat, axis=0).max(), 10.0)
    dots = [("sunny", point) for point in evenly(flat.tolist(), MAX_DOTS)]
    dots += [
        (pair.split, (place - route[0]) @ axes)
        for pair, place in evenly(list(zip(pairs, places, strict=True)), MAX_DOTS)
    ]
    box = *(flat.min(axis=0) - size / 20), *(np.ptp(flat, axis=0) + size / 10)
    return {"box": " ".join(f"{value:.1f}" for value in box), "size": size, "dots": dots}
