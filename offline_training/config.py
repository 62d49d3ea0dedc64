"""What a training run is told: a preset or a YAML file, plus overrides."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from offline_training.methods.simulation.weather import CONDITIONS
from offline_training.networks.field_generator import SIZE_STEP
from weather_i2i_ros.inference.model import Credit
from weather_i2i_ros.occlusions import require_kind
from weather_i2i_ros.settings import build, override, read_yaml, require, require_one_of, require_within, suggestion

PRESETS = Path(__file__).parent / "presets"


@dataclass(frozen=True)
class Simulation:
    """Training on simulated weather over clear photographs."""

    photographs: list[str] = field(default_factory=lambda: ["**/*"])
    """Patterns under `--data`. The last tenth of what each one matches is kept for validation."""
    conditions: dict[str, float] = field(
        default_factory=lambda: dict.fromkeys(("day", "fog", "dusk", "unchanged_night"), 1.0)
    )
    """How often each is drawn."""
    edge_weight: float = 2.0
    gate_weight: float = 0.05
    steady_weight: float = 0.0

    def __post_init__(self) -> None:
        for name in self.conditions:
            require_one_of("condition", name, CONDITIONS)
        shares = self.conditions.values()
        require(sum(shares) > 0 and min(shares) >= 0, "conditions need shares of 0 or more, not all 0")
        for pattern in self.photographs:
            require(pattern[:1] not in ("", "/"), f"{pattern!r} must be a pattern relative to --data")


@dataclass(frozen=True)
class GeneratorChoice:
    kind: str = "fields"
    start_from: str = ""
    """`default`, or a model folder of the same generator."""
    local_colour: bool = False
    """For fields: colour may vary across the frame. It can then colour grey frames, and tint a lamp."""
    channels: int = 32
    """For pix2pixhd and munit, as are the next two."""
    downsamplings: int = 4
    blocks: int = 9

    def __post_init__(self) -> None:
        require_one_of("generator.kind", self.kind, ("fields", "pix2pixhd", "munit"))
        require_within(self, channels=(1, 128), downsamplings=(2, 4), blocks=(0, 32))


@dataclass(frozen=True)
class Capit:
    gan: str = "unpaired"
    gan_weight: float = 1.0
    l1_weight: float = 5.0
    window: int = 3
    nce_weight: float = 1.0
    input_nce_weight: float = 0.0
    patches: int = 256
    temperature: float = 0.07
    masks: str = "facebook/detr-resnet-50"
    register: bool = True
    frame_width: int = 512
    frame_height: int = 288
    crop_width: int = 192
    crop_height: int = 128
    critic_channels: int = 16
    critic_scales: int = 2
    critic_backbone: str = ""
    select_by: str = "kid"

    def __post_init__(self) -> None:
        require_one_of("capit.gan", self.gan, ("unpaired", "paired", "conditional"))
        require_one_of("capit.select_by", self.select_by, ("kid", "l1"))
        weights = dict.fromkeys(("gan_weight", "l1_weight", "nce_weight", "input_nce_weight"), (0, 1e4))
        require_within(self, **weights, window=(0, 16), patches=(2, 4096), temperature=(1e-3, 10))
        require_within(
            self, frame_width=(64, 4096), frame_height=(64, 4096), critic_channels=(1, 256), critic_scales=(1, 4)
        )
        require_within(self, crop_width=(32, self.frame_width), crop_height=(32, self.frame_height))
        require(any(getattr(self, name) for name in weights), "every loss has a weight of 0")

    @property
    def frame_shape(self) -> tuple[int, int]:
        return self.frame_height, self.frame_width

    @property
    def crop(self) -> tuple[int, int]:
        return self.crop_height, self.crop_width


@dataclass(frozen=True)
class Adapt:
    teacher: str = ""
    task: str = "detection"
    labels: str = ""
    weight: float = 1.0
    width: int = 800

    def __post_init__(self) -> None:
        require_one_of("adapt.task", self.task, ("detection", "segmentation"))
        require_within(self, weight=(0, 1e4), width=(64, 4096))
        require(bool(self.teacher or not self.labels), "adapt.labels needs adapt.teacher")


@dataclass(frozen=True)
class Guided:
    guide: str = "model"
    kind: str = "raindrops"
    parameters: dict[str, Any] = field(default_factory=dict)
    """Of the occlusion: where estimation starts, and the values that it does not estimate."""
    estimator: str = "regression"
    estimate_minutes: float = 4.0
    gamma: float = 0.75
    reuse: str = ""
    """Another run on the same data, whose stages before the last are taken as they are."""
    grey_source: bool = False
    image_weight: float = 10.0
    content_weight: float = 1.0
    style_weight: float = 1.0
    change_weight: float = 0.0
    critic_rate: float = 1.0
    critic_channels: int = 16
    critic_scales: int = 2
    critic_backbone: str = ""

    def __post_init__(self) -> None:
        require_one_of("guided.guide", self.guide, ("model", "gan", "none"))
        require_one_of("guided.estimator", self.estimator, ("regression", "adversarial", "none"))
        require_kind(self.kind)
        require_within(
            self,
            **dict.fromkeys(
                ("image_weight", "content_weight", "style_weight", "change_weight", "critic_rate"), (0, 1e4)
            ),
        )
        require_within(self, gamma=(0, 1), estimate_minutes=(1e-3, 300), critic_channels=(1, 256), critic_scales=(1, 4))


@dataclass(frozen=True)
class Config:
    name: str
    method: str = "simulation"
    description: str = ""
    training_data: list[Credit] = field(default_factory=list)
    width: int = 256
    height: int = 160
    reach: float = 0.8
    """The most of its way to black or white that a pixel may go."""
    seed: int = 0
    steps: int = 10_000
    minutes: float | None = None
    """A budget that replaces `steps`."""
    batch_size: int = 12
    learning_rate: float = 1.5e-3
    max_gradient: float = 0.5
    average_decay: float = 0.998
    mixed_precision: bool = True
    validate_every: int = 500
    validation_size: int = 192
    simulation: Simulation = field(default_factory=Simulation)
    capit: Capit = field(default_factory=Capit)
    adapt: Adapt = field(default_factory=Adapt)
    guided: Guided = field(default_factory=Guided)
    generator: GeneratorChoice = field(default_factory=GeneratorChoice)

    def __post_init__(self) -> None:
        require_one_of("method", self.method, ("simulation", "capit", "adapt", "guided"))
        require(
            self.generator.kind != ("pix2pixhd" if self.method == "guided" else "munit"),
            f"the method {self.method} cannot train a {self.generator.kind} generator",
        )
        paired = (
            self.capit.l1_weight
            or self.capit.nce_weight
            or self.capit.gan != "unpaired"
            or (self.capit.select_by == "l1" and not self.adapt.teacher)
        )
        require(
            self.method != "adapt" or not paired,
            "adapt has no pairs: it needs l1_weight 0, nce_weight 0, gan unpaired and select_by kid",
        )
        for key in ("width", "height"):
            side = getattr(self, key)
            require(
                side % SIZE_STEP == 0 and 64 <= side <= 2048,
                f"{key} must be a multiple of {SIZE_STEP} from 64 to 2048, got {side}",
            )
        for key in (
            "steps",
            "minutes",
            "batch_size",
            "learning_rate",
            "max_gradient",
            "validate_every",
            "validation_size",
        ):
            value = getattr(self, key)
            require(value is None or value > 0, f"{key} must be above 0, got {value}")
        require(0 <= self.average_decay < 1, "average_decay must be at least 0 and below 1")
        require(0 < self.reach <= 1, "reach must be above 0 and at most 1")
        require(self.seed >= 0, "seed must be 0 or more")

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


def load_config(name: str, assignments: Iterable[str] = ()) -> Config:
    presets = {path.stem: path for path in PRESETS.glob("*.yaml")}
    path = Path(name) if Path(name).is_file() else presets.get(name, Path(name))
    require(path.is_file(), f"{name!r} is neither a file nor a preset; {suggestion(name, presets)}")
    values = read_yaml(path)
    if "base" in values:
        require_one_of("base", base := str(values.pop("base")), presets)
        inherited = asdict(load_config(str(presets[base])))
        sections = {
            k: inherited[k] | v for k, v in values.items() if isinstance(v, dict) and isinstance(inherited.get(k), dict)
        }
        values = inherited | values | sections
    override(values, assignments)
    return build(Config, values)
