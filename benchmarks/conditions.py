"""What real stills are named, how many are flagged, how much water is sharpened, and the monitor's cost at 1080p."""

import argparse
import time
from collections import Counter
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np
from common import as_served, foggy_frames, print_machine

from weather_i2i_ros import Monitor, Translator
from weather_i2i_ros.conditions import CLEAN, CONDITIONS
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.frame import at_width

# A row's title, and its folders: the one that settings were chosen on, and the one that is reported. Where they are
# one, its first and second halves by name serve.
SETS = {
    "Clear: BDD100K": ("bdd/day_train", "bdd/day_test"),
    "Clear: CamVid": ("camvid/day_train", "camvid/day_test"),
    "Clear: Qian et al., dry": ("pairs/raindrops/clean",) * 2,
    "Clear: Stromovka, a park": (None, "pairs/stromovka/leaves"),
    "Fog: DAWN": ("dawn/fog",) * 2,
    "Dusk: CamVid": ("camvid/dusk_test",) * 2,
    "Night: BDD100K": ("bdd/night_train", "bdd/night_test"),
    "Drops on the lens: Qian et al.": ("pairs/raindrops/drops",) * 2,
    "Water on the lens, in fog: RADIATE": ("radiate",) * 2,
    "Rain: DAWN": ("dawn/rain",) * 2,
    "Snow: DAWN": ("dawn/snow",) * 2,
    "Rainy or snowy: BDD100K": (None, "bdd/wet"),
}


def files_of(data: Path, folders: tuple[str | None, ...], reported: bool) -> list[Path]:
    folder = folders[reported]
    files = sorted((data / folder).glob("*.jpg")) if folder else []
    if folders[0] == folders[1]:
        return files[len(files) // 2 :] if reported else files[: len(files) // 2]
    return files


def print_table(monitor: Monitor, data: Path, reported: bool) -> None:
    print(f"| | Frames | {' | '.join(f'`{name}`' for name in CONDITIONS)} | Lens flagged |\n{'|---' * 7}|")
    for title, folders in SETS.items():
        if readings := [monitor(read_image(file).to_rgb()) for file in files_of(data, folders, reported)]:
            named = Counter(reading.condition for reading in readings)
            counts = [*(named[name] for name in CONDITIONS), sum(reading.lens != CLEAN for reading in readings)]
            cells = (f"{count} ({count / len(readings):.0%})" if count else "0" for count in counts)
            print(f"| {title} | {len(readings)} | {' | '.join(cells)} |")


def detail(rgb: np.ndarray) -> np.ndarray:
    grey = rgb.mean(2, dtype=np.float32)
    return np.abs(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 6))


def print_sharpening(data: Path, reported: bool) -> None:
    """Water is where a frame differs from its dry twin. RADIATE has no twins, and water over nearly all of its lens."""

    def read(folder: str) -> list[np.ndarray]:
        return [at_width(read_image(file).to_rgb(), 640) for file in files_of(data, (folder, folder), reported)]

    translator, pairs = Translator(), zip(read("pairs/raindrops/drops"), read("pairs/raindrops/clean"), strict=True)
    sets = {
        "RADIATE": [(rgb, ...) for rgb in read("radiate")],
        "Qian et al.": [(wet, cv2.blur(cv2.absdiff(wet, dry).mean(2), (9, 9)) > 15) for wet, dry in pairs],
    }
    for title, frames in sets.items():
        changed = [(rgb, water) for rgb, water in frames if not np.array_equal(translator(rgb), rgb)]
        alone, served = (
            median(detail(translate(rgb))[water].sum() / detail(rgb)[water].sum() for rgb, water in changed)
            for translate in (translator, as_served(translator))
        )
        print(f"{title}, {len(changed)} of {len(frames)} changed: water's contrast ×{alone:.2f}, served ×{served:.2f}")


def print_cost(monitor: Monitor) -> None:
    """Each frame is translated first, as in the node, which also leaves the caches as cold as they are there."""
    frames, translator = foggy_frames(None, (1080, 1920), 8), Translator(backend="cpu")
    for rate in (10, 30):
        watching, translating, costs, others = monitor.stream(), translator.stream(), [], []
        for number in range(-15, 300):
            frame, start = frames[number % len(frames)], time.process_time()
            translating.process(frame, number / rate)
            translated = time.process_time()
            watching.process(frame, number / rate)
            if number >= 0:
                costs.append(1000 * (time.process_time() - translated))
                others.append(1000 * (translated - start))
        print(
            f"1080p at {rate} Hz: {mean(costs):.2f} ms of CPU a frame, {sum(costs) / sum(others):.0%} of the "
            f"translator's; the median frame takes {median(costs):.2f} ms, and the slowest {max(costs):.1f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of real frames; without it, the cost is shown")
    parser.add_argument("--model", help="a folder that `train conditions` wrote")
    parser.add_argument("--choice", action="store_true", help="use the frames that settings may be chosen on")
    arguments = parser.parse_args()
    if arguments.data:
        print_table(Monitor(arguments.model), arguments.data, not arguments.choice)
        print_sharpening(arguments.data, not arguments.choice)
    else:
        print_machine()
        print_cost(Monitor(arguments.model))
