"""The end of a run: its verdict, `evaluate` on its test pairs, and the page that shows both."""

import logging
from pathlib import Path
from typing import Any

from offline_training.engine import history
from offline_training.engine.history import Figures, History, unbeaten
from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.evaluation.recording import evaluate_recording
from weather_i2i_ros.inference.model import Card
from weather_i2i_ros.processing.translate import TranslateOptions
from weather_i2i_ros.reporting.page import data_url, render

logger = logging.getLogger(__name__)

PAGE, EVALUATION = "report.html", "evaluation"


def verdict(result: Figures, measured: History) -> str:
    """Empty if there was nothing to compare with."""
    others = measured.baselines | measured.rivals
    if not others:
        return ""
    better = unbeaten(result, others)

    def listed(names: list[str]) -> str:
        return " and ".join(f"{name} ({others[name]['score']:.4f})" for name in names)

    beaten = [name for name in others if name not in better]
    parts = [f"beats {listed(beaten)}"] * bool(beaten) + [f"does not beat {listed(better)}"] * bool(better)
    words = f"On the validation frames, its score of {result['score']:.4f} {', but '.join(parts)}. Lower is better."
    plain = "What the network learned did not help, so the model is its colour map and its gate. "
    return plain * (history.WHOLE_NETWORK in others) + words


def evaluate_test_split(model: Path, pairs: Path, options: Options) -> dict[str, Any] | str:
    """The report, or why there is none: the model is there already, and must not seem lost."""
    logger.info("evaluating on the test pairs")
    try:
        translation = TranslateOptions(str(model), overwrite=True)
        return evaluate_recording(pairs, model.parent / EVALUATION, translation, options)[0]
    except WeatherError as error:
        logger.warning("the test pairs were not evaluated: %s", error)
        return f"The test pairs were not evaluated: {error}"


def write_page(
    run: Path, card: Card | dict[str, Any], result: Figures, exported: bool, evaluation: dict[str, Any] | str
) -> None:
    measured = History.read(run)
    page = render(
        "training.html",
        card=card,
        result=result,
        exported=exported,
        verdict=verdict(result, measured),
        others=measured.baselines | measured.rivals,
        validations=measured.validations,
        pictures=[data_url(path.read_bytes()) for path in sorted((run / history.PICTURES).glob("*.jpg"))],
        evaluation=evaluation,
    )
    with staged(run / PAGE) as draft:
        draft.write_bytes(page)
