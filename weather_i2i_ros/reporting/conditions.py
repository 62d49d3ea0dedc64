"""What `inspect --conditions` prints."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from weather_i2i_ros.conditions import CONDITIONS, LENS_STATES
from weather_i2i_ros.processing.conditions import Row


def describe_conditions(rows: Iterable[Row]) -> Iterator[str]:
    """For each camera, how many of its frames are in each state. States that it never had are left out."""
    cameras: dict[str, Counter[str]] = defaultdict(Counter)
    for camera, _, _, reading in rows:
        cameras[camera].update(["frames", reading.condition, reading.lens, *["frozen"] * reading.frozen])
    for camera, counts in sorted(cameras.items()):
        yield f"{camera}: {counts['frames']:,} frame(s)"
        for title, names in (("condition", CONDITIONS), ("lens", LENS_STATES), ("picture", ("frozen",))):
            shares = [
                f"{name} {counts[name] / counts['frames']:.0%} ({counts[name]:,})" for name in names if counts[name]
            ]
            if shares:
                yield f"  {title:11}{', '.join(shares)}"
