"""Downstream models simple enough that the right answers are known."""

import json

import cv2
import numpy as np

from support.pictures import save


def find_blocks(rgb):
    """Sharp dark squares are cars, and the darker they are against the road, the surer it is."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    darkness = np.median(grey) - grey
    _, blobs, facts, _ = cv2.connectedComponentsWithStats((darkness > 25).view(np.uint8))
    boxes = [[x, y, x + w, y + h] for x, y, w, h, _ in facts[1:]]
    scores = [min(1, darkness[blobs == n].max() / 100) for n in range(1, len(facts))]
    return {"boxes": boxes, "scores": scores, "labels": ["car"] * len(boxes)}


def bright_or_dark(rgb):
    return (rgb.mean(axis=2) > 110).astype(int)


def blocks_scene(seed):
    """A frame with three small cars and a large one, a red and a green lamp; and the cars' boxes."""
    rng = np.random.default_rng(seed)
    rgb, boxes = np.full((120, 200, 3), 130, np.uint8), []
    for column, side in enumerate((4, 4, 4, 36)):
        x, y = 10 + 45 * column + int(rng.integers(8)), int(rng.integers(50, 80))
        rgb[y : y + side, x : x + side] = 10
        boxes.append([x, y, side, side])
    cv2.circle(rgb, (40, 20), 3, (255, 70, 60), -1)
    cv2.circle(rgb, (150, 20), 3, (40, 255, 90), -1)
    return rgb, boxes


def labelled_blocks(folder, count=12, name="{}.png"):
    images, annotations = [], []
    for number in range(count):
        rgb, boxes = blocks_scene(number)
        save(folder / "frames" / name.format(number), rgb)
        images.append({"id": number, "file_name": name.format(number), "width": 200, "height": 120})
        annotations += [{"image_id": number, "category_id": 3, "bbox": box} for box in boxes]
    document = {"images": images, "annotations": annotations, "categories": [{"id": 3, "name": "Car"}]}
    (folder / "labels.json").write_text(json.dumps(document))
    return folder / "frames", folder / "labels.json"


def yolo_lines(seed, category=1):
    return "".join(
        f"{category} {(x + w / 2) / 200} {(y + h / 2) / 120} {w / 200} {h / 120}\n"
        for x, y, w, h in blocks_scene(seed)[1]
    )


def yolo_blocks(folder, count=6):
    """The same frames as a YOLO data set, in its `val` split. Returns its data.yaml."""
    (folder / "labels/val").mkdir(parents=True)
    for number in range(count):
        save(folder / f"images/val/{number}.png", blocks_scene(number)[0])
        (folder / f"labels/val/{number}.txt").write_text(yolo_lines(number))
    (folder / "data.yaml").write_text("path: .\nval: images/val\nnames:\n  0: person\n  1: car\n")
    return folder / "data.yaml"
