"""What a run measured, in a file beside its checkpoint."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from weather_i2i_ros.atomic import staged
from weather_i2i_ros.errors import TrainingError

WHOLE_NETWORK = "the whole network"
"""A rival only where its colour map alone did better, and is the result."""
FILE = "history.json"
PICTURES = "pictures"
"""The folder of the best weights' validation pictures."""

Figures = dict[str, float]


@dataclass
class Validation:
    step: int
    losses: Figures
    """The training losses' means since the validation before."""
    figures: Figures


@dataclass
class History:
    baselines: dict[str, Figures] = field(default_factory=dict)
    rivals: dict[str, Figures] = field(default_factory=dict)
    validations: list[Validation] = field(default_factory=list)

    @classmethod
    def read(cls, run: Path) -> "History":
        try:
            values = json.loads((run / FILE).read_text())
            return cls(**values | {"validations": [Validation(**row) for row in values["validations"]]})
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError, KeyError) as error:
            raise TrainingError(f"{run / FILE} is damaged ({error}): delete it to go on") from error

    def write(self, run: Path) -> None:
        with staged(run / FILE) as draft:
            draft.write_text(json.dumps(asdict(self), indent=1))


def unbeaten(result: Figures, others: dict[str, Figures]) -> list[str]:
    """The names of those whose score is no worse than the result's."""
    return [name for name, figures in others.items() if "score" in figures and not result["score"] < figures["score"]]


def in_words(figures: Figures) -> str:
    return ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
