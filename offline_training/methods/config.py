"""What every method's config has. Each method adds a section of its own."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from offline_training.engine.config import LoopConfig
from offline_training.networks.build import GeneratorSettings
from offline_training.networks.field_generator import SIZE_STEP
from offline_training.networks.generator import Generator
from weather_i2i_ros.inference.model import FORMAT_VERSIONS, Card, Credit
from weather_i2i_ros.settings import require


@dataclass(frozen=True, kw_only=True)
class RunConfig(LoopConfig):
    GENERATORS: ClassVar[tuple[str, ...]] = "curves", "fields", "residual", "pix2pixhd"
    """The kinds that the method can train."""

    name: str
    method: str
    description: str = ""
    training_data: list[Credit] = field(default_factory=list)
    width: int = 256
    height: int = 160
    reach: float = 0.8
    """The most of its way to black or white that a pixel may go."""
    batch_size: int = 12
    validation_size: int = 192
    must_improve: bool = True
    """Export no model unless it beats the untranslated frames and the starting model on validation."""
    generator: GeneratorSettings = field(default_factory=GeneratorSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = self.generator.kind
        require(kind in self.GENERATORS, f"the method {self.method} cannot train a {kind} generator")
        for key in ("width", "height"):
            side = getattr(self, key)
            require(
                side % SIZE_STEP == 0 and 64 <= side <= 2048,
                f"{key} must be a multiple of {SIZE_STEP} from 64 to 2048, got {side}",
            )
        self._require_positive("batch_size", "validation_size")
        require(0 < self.reach <= 1, "reach must be above 0 and at most 1")

    @classmethod
    def resolve_aliases(cls, values: dict[str, Any]) -> None:
        """Move, in place, any values that are given under a key's other name."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def card(self, generator: Generator, scores: dict[str, float]) -> Card:
        """For the model folder of a trained generator, with its validation figures."""
        return Card(
            FORMAT_VERSIONS[generator.kind], self.name, generator.kind, self.width, self.height,
            generator.state_size, self.reach, description=self.description, training_data=self.training_data,
            scores={f"validation_{name}": round(value, 5) for name, value in scores.items()}, styled=generator.styled,
        )  # fmt: skip
