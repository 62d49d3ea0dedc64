"""Raw, gamma, CLAHE and a model on public sets of real frames, through `evaluate`.

With --speed, the time and memory of `evaluate` on a labelled bag of 720p frames, and on one ten times as long.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from camvid_segmenter import VOID, day_segmenter
from common import print_machine, timed_command
from judges import cached
from rosbags import rosbag2

from weather_i2i_ros import Translator
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import METHODS, evaluate
from weather_i2i_ros.images import messages
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.perception.load import DEFAULT_DETECTOR
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.reporting.page import figure, write_report

SETS = "camvid/dusk_test", "camvid/day_test", "bdd/night_test", "bdd/day_test", "dawn/fog", "dawn/rain", "dawn/snow"
SHOWN = "segmentation", "detection", "detection_person", "traffic_lights", "lamps", "daylight"
SPEED_SET, REPEATS, RATE_HZ = "bdd/night_test", 4, 10


def labelled_bag(data: Path, folder: Path, count: int) -> tuple[Path, Path]:
    """Each photograph is held for a few frames, and every frame is labelled."""
    source = json.loads((data / f"{SPEED_SET}.json").read_bytes())
    images, annotations = [], []
    with rosbag2.Writer(folder / "drive", version=9) as writer:
        camera = writer.add_connection("/cam/image/compressed", messages.COMPRESSED_IMAGE, typestore=messages.TYPES)
        for number in range(count):
            image, time_ns = (
                source["images"][number // REPEATS % len(source["images"])],
                (number + 1) * 10**9 // RATE_HZ,
            )
            jpeg = np.fromfile(data / SPEED_SET / image["file_name"], np.uint8)
            message = messages.new(messages.COMPRESSED_IMAGE, header=messages.header(time_ns), format="jpeg", data=jpeg)
            writer.write(camera, time_ns, messages.serialise(message))
            images.append(image | {"id": number, "file_name": f"{number:06d}.jpg"})
            annotations += [
                own | {"image_id": number} for own in source["annotations"] if own["image_id"] == image["id"]
            ]
    (folder / "labels.json").write_text(json.dumps(source | {"images": images, "annotations": annotations}))
    return folder / "drive", folder / "labels.json"


def speed(data: Path, detector: str, judged: int) -> None:
    print_machine()
    runs = []
    for count in (judged, 10 * judged):
        with tempfile.TemporaryDirectory() as folder:
            bag, labels = labelled_bag(data, Path(folder), count)
            words = "--labels", labels, "--detector", detector, "--max-frames", judged, "--out", Path(folder, "report")
            runs.append(timed_command("evaluate", bag, *words))
        print(f"{judged} of {count} frames judged: {runs[-1][0]:.0f} s, {runs[-1][1]:.0f} MB", flush=True)
    print(f"ten times the drive takes {runs[1][1] / runs[0][1]:.2f} times the memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds each set's frames in SET, with SET.json or SET_labels")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--half", choices=("first", "second"), help="of the DAWN and dusk sets")
    parser.add_argument("--max-frames", type=int, default=600)
    parser.add_argument("--model", default="")
    parser.add_argument("--strength", type=float, default=1.0)
    parser.add_argument("--out", type=Path, default=Path("runs/perception"))
    parser.add_argument("--speed", metavar="DETECTOR", help="time `evaluate` with this detector, such as YOLOX's file")
    arguments = parser.parse_args()
    if arguments.speed:
        speed(arguments.data, arguments.speed, arguments.max_frames)
        return
    keep_freed_frames()
    (cache := arguments.out.parent / "cache").mkdir(parents=True, exist_ok=True)
    translator = Translator(arguments.model, strength=arguments.strength, backend="cpu")
    detr = cached("DETR", DEFAULT_DETECTOR, cache)
    for name in arguments.sets:
        folder = arguments.data / name
        stills = ImageFiles(folder)
        if arguments.half and name.startswith(("dawn", "camvid/dusk")):
            middle = len(stills.names) // 2
            stills.names = stills.names[:middle] if arguments.half == "first" else stills.names[middle:]
        if name.startswith("camvid"):
            segmenter = day_segmenter(folder.parent, cache)
            given = {"detector": None, "segmenter": segmenter, "masks": Path(f"{folder}_labels"), "void": VOID}
        else:
            given = {"detector": detr, "labels": Path(f"{folder}.json")}
        report = evaluate(stills, translator, Options(**given, max_frames=arguments.max_frames))
        write_report(report, arguments.out / name)
        for task in (report["tasks"][key] for key in SHOWN if key in report["tasks"]):
            results = (task["methods"][method] | {"method": method} for method in METHODS)
            cells = (f"{r['method']} {figure(r['score'])} {r.get('verdict', '')}" for r in results)
            print(f"{name} ({task['frames']}), {task['title']}: {' | '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
