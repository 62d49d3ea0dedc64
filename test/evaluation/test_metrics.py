"""What is written here, against independent implementations."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import linalg, stats
from torchmetrics.image.kid import poly_mmd

from weather_i2i_ros.evaluation import verdicts
from weather_i2i_ros.evaluation.measures import localisation, realism
from weather_i2i_ros.evaluation.measures.detection import SIZES, Curve
from weather_i2i_ros.evaluation.task import Ratio
from weather_i2i_ros.perception.boxes import Boxes


def random_frames(rng, count=8):
    for _ in range(count):
        truth = np.c_[
            rng.uniform(0, 200, (6, 2)), np.exp(rng.uniform(2.5, 5.2, (6, 1))) * rng.uniform(0.8, 1.2, (6, 2))
        ]
        found = truth[rng.integers(6, size=14)] * rng.normal(1, 0.1, (14, 4))
        yield truth, rng.random(6) < 0.15, found, rng.random(14)


def curve_of(frames, size="all"):
    curve = Curve()
    for number, (truth, crowd, found, scores) in enumerate(frames):
        truth, found = (np.c_[box[:, :2], box[:, :2] + box[:, 2:]] for box in (truth, found))
        curve.add(number, Boxes.of(found, scores), Boxes.of(truth, crowd=crowd), SIZES[size])
    return curve


@given(st.integers(0, 999))
def test_average_precision_agrees_with_pycocotools(seed):
    frames, labels, results = list(random_frames(np.random.default_rng(seed))), [], []
    for number, (truth, crowd, found, scores) in enumerate(frames):
        common = {"image_id": number, "category_id": 1}
        for box, region in zip(truth.tolist(), crowd, strict=True):
            labels.append(
                common | {"id": len(labels) + 1, "bbox": box, "area": box[2] * box[3], "iscrowd": int(region)}
            )
        results += [common | {"bbox": box, "score": score} for box, score in zip(found.tolist(), scores, strict=True)]
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": n} for n in range(8)],
        "annotations": labels,
        "categories": [{"id": 1}],
    }
    coco.createIndex()
    theirs = COCOeval(coco, coco.loadRes(results), "bbox")
    theirs.params.iouThrs, theirs.params.recThrs, theirs.params.maxDets = [0.5], np.linspace(0, 1, 5001), [100]
    theirs.evaluate()
    theirs.accumulate()
    for index, size in enumerate(SIZES):
        expected = 100 * theirs.eval["precision"][0, :, 0, index, 0].mean()
        assert curve_of(frames, size).average_precision(np.ones(8)) == pytest.approx(expected, abs=0.05)


def test_a_frames_weight_counts_it_that_many_times():
    frames, weights = list(random_frames(np.random.default_rng(0), 4)), np.array([2, 0, 1, 3])
    repeated = [frame for frame, times in zip(frames, weights, strict=True) for _ in range(times)]
    assert curve_of(frames).average_precision(weights) == pytest.approx(
        curve_of(repeated).average_precision(np.ones(6))
    )


@pytest.mark.parametrize("count", [12, 90])
def test_fid_and_kid(count):
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, (count, 32)), rng.normal(0.3, 1.4, (count, 32))
    x, y = np.cov(a.T), np.cov(b.T)
    textbook = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(x + y - 2 * linalg.sqrtm(x @ y).real)
    assert realism.fid(a, b) == pytest.approx(textbook, rel=1e-4)
    assert realism.kid(a, b)(np.ones(count)) == pytest.approx(poly_mmd(torch.tensor(a), torch.tensor(b)).item())


def test_sift_matches_agree_with_opencvs_matcher(drive):
    import cv2

    query, *library = (localisation.descriptors(drive.frame(seconds).pixels) for seconds in (0, 0.1, 0.5, 3))
    for frame, count in zip(library, localisation.count_matches(query, torch.stack(library)), strict=True):
        pairs = cv2.BFMatcher().knnMatch(*(part[part.any(1)].numpy() for part in (query, frame)), k=2)
        assert count == len({a.trainIdx for a, b in pairs if a.distance < 0.8 * b.distance})


def verdict(differences, stamps, **options):
    ratio = Ratio()
    for number, difference in enumerate(differences):
        ratio.add("raw", number, 50)
        ratio.add("model", number, 50 + difference)
    task = ratio.task("key", "", "", "", **options)
    return verdicts.judge(task, ["raw", "model"], verdicts.Evidence.of(stamps))["methods"]["model"]["verdict"]


def test_verdicts_follow_direction_kind_and_tolerance():
    up, stills = np.random.default_rng(0).normal(1, 0.5, 30), [None] * 30
    assert (verdict(up, stills), verdict(-up, stills), verdict(0 * up, stills)) == ("helps", "hurts", "inconclusive")
    assert verdict(up, stills, higher_is_better=False) == "hurts"
    assert verdict(up, stills, higher_is_better=False, tolerance=2) == "inconclusive"
    assert verdict(up, stills, kind="harm") == "within tolerance"
    assert verdict(up, list(np.arange(30) / 10)) == "inconclusive"  # Three seconds prove nothing.


def test_luck_in_a_few_scenes_is_a_verdict_about_as_often_as_in_a_t_test():
    scenes, stamps = np.random.default_rng(0).normal(0, 1, (200, 10)), list(np.arange(200) / 10)
    ours = np.mean([verdict(drive.repeat(20), stamps) != "inconclusive" for drive in scenes])
    assert ours == pytest.approx(np.mean(stats.ttest_1samp(scenes, 0, axis=1).pvalue < 0.05), abs=0.025)
    assert np.mean([verdict(drive.repeat(20), [None] * 200) != "inconclusive" for drive in scenes[:20]]) > 0.4
