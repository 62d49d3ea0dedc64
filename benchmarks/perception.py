"""Raw, gamma, CLAHE and a model on public sets of real frames, through `evaluate`."""

import argparse
from pathlib import Path

from camvid_segmenter import VOID, day_segmenter
from judges import cached

from weather_i2i_ros import Translator
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.run import METHODS, evaluate
from weather_i2i_ros.memory import keep_freed_frames
from weather_i2i_ros.perception.load import DEFAULT_DETECTOR
from weather_i2i_ros.recordings.image_files import ImageFiles
from weather_i2i_ros.reporting.page import figure, write_report

SETS = "camvid/dusk_test", "camvid/day_test", "bdd/night_test", "bdd/day_test", "dawn/fog", "dawn/rain", "dawn/snow"
SHOWN = "segmentation", "detection", "detection_person", "traffic_lights", "lamps", "daylight"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds each set's frames in SET, with SET.json or SET_labels")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--half", choices=("first", "second"), help="of the DAWN and dusk sets")
    parser.add_argument("--max-frames", type=int, default=600)
    parser.add_argument("--model", default="")
    parser.add_argument("--strength", type=float, default=1.0)
    parser.add_argument("--out", type=Path, default=Path("runs/perception"))
    arguments = parser.parse_args()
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
            cells = (f"{r['method']} {figure(r['score'])} {r.get('verdict', '')[:5]}" for r in results)
            print(f"{name} ({task['frames']}), {task['title']}: {' | '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
