"""What a fleet does to each recording."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from weather_i2i_ros.errors import WeatherError
from weather_i2i_ros.evaluation.options import Options
from weather_i2i_ros.perception.labelled import label_files
from weather_i2i_ros.perception.load import model_files
from weather_i2i_ros.processing.translate import TranslateOptions, translate_recording
from weather_i2i_ros.recordings.recording import Skipped
from weather_i2i_ros.settings import require

NAME = "{name}"
_OWN_TRUTH = "labels", "masks", "depths"


class Done(NamedTuple):
    summary: str
    skipped: Skipped


@dataclass(frozen=True)
class Translation:
    verb: ClassVar = "translate"
    translation: TranslateOptions

    def for_recording(self, name: str, alone: bool) -> "Translation":
        return self

    def options(self) -> list[Any]:
        return [self.translation]

    def files(self) -> Iterator[Path]:
        """Those that the result depends on, beside the recording and the model."""
        return self.translation.files()

    def result(self, out: Path) -> Path:
        """It appears whole or not at all."""
        return out

    def run(self, source: Path, out: Path) -> Done:
        count, skipped = translate_recording(source, out, self.translation)
        return Done(f"wrote {count} frame(s) to {out}", skipped)


@dataclass(frozen=True)
class Evaluation:
    verb: ClassVar = "evaluate"
    translation: TranslateOptions
    evaluation: Options
    command: str | None = None
    """For the reports to quote. No result depends on it."""

    def for_recording(self, name: str, alone: bool) -> "Evaluation":
        paths = self._paths()
        for key in () if alone else _OWN_TRUTH:
            require(NAME in str(paths.get(key, NAME)), f"each recording needs its own --{key}: put {NAME} in the path")
        named: dict[str, Any] = {key: Path(str(path).replace(NAME, name)) for key, path in paths.items()}
        return dataclasses.replace(self, evaluation=dataclasses.replace(self.evaluation, **named))

    def options(self) -> list[Any]:
        return [self.translation, self.evaluation]

    def files(self) -> Iterator[Path]:
        yield from self.translation.files()
        yield from self._paths().values()
        with suppress(WeatherError, OSError):  # Then its own job fails, and says why.
            yield from label_files(self.evaluation.labels) if self.evaluation.labels else ()
        for model in (self.evaluation.detector, self.evaluation.segmenter, self.evaluation.depth_model):
            if isinstance(model, str):
                yield from model_files(model)

    def result(self, out: Path) -> Path:
        return out / "report.json"

    def run(self, source: Path, out: Path) -> Done:
        from weather_i2i_ros.evaluation.recording import evaluate_recording  # It needs the `evaluate` extra.

        report, skipped = evaluate_recording(source, out, self.translation, self.evaluation, self.command)
        for what in ("reference frames", "ceiling frames"):
            if why := report["left_out"].get(what):
                skipped.note(f"left out: {what}: {why}")
        return Done(f"judged {report['inputs']['frames judged']} frame(s)", skipped)

    def _paths(self) -> dict[str, Path]:
        return {key: value for key, value in vars(self.evaluation).items() if isinstance(value, Path)}


Work = Translation | Evaluation
