"""The model folder: two ONNX graphs, a card, and a probe with its expected result."""

import hashlib
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from weather_i2i_ros.errors import FrameError, ModelError, SettingError
from weather_i2i_ros.images.compressed import read_image
from weather_i2i_ros.images.frame import Frame
from weather_i2i_ros.inference.looks import LOOKS
from weather_i2i_ros.settings import build, read_yaml, require

FORMAT_VERSIONS = {"curves": 2, "fields": 1, "image": 1}
"""The format that brought each kind of network. A model is written in its kind's, so that older releases read it."""
DEFAULT_MODEL = Path(__file__).parent.parent / "default_model"

CARD = "card.yaml"
NETWORK = "network.onnx"
FRAME_PATH = "frame_path.onnx"
PROBE = "probe.png"
EXPECTED = "probe_expected.png"


@dataclass(frozen=True)
class Credit:
    """One source of training data."""

    name: str
    makers: str
    licence: str


@dataclass(frozen=True)
class Card:
    format_version: int
    name: str
    kind: str
    width: int
    height: int
    state_size: int = 1
    reach: float = 1.0
    value_range: list[float] = field(default_factory=lambda: [0.0, 1.0])
    """Black and white, in and out, for a network of kind `image`."""
    description: str = ""
    training_data: list[Credit] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    styled: bool = False
    """Its state is a style code, which it hands on unchanged."""

    def __post_init__(self) -> None:
        require(self.kind in FORMAT_VERSIONS, f"kind must be curves, fields or image, got {self.kind!r}")
        needed = FORMAT_VERSIONS[self.kind]
        require(self.format_version >= needed, f"a model of kind {self.kind} needs format_version {needed}")
        require(
            len(self.value_range) == 2 and self.value_range[0] < self.value_range[1], "value_range must be [LOW, HIGH]"
        )
        require(self.kind != "image" or self.state_size == 1, "a model of kind image has no state_size")
        require(0 < self.reach <= 1, "reach must be above 0 and at most 1")
        for key in ("width", "height", "state_size"):
            require(1 <= getattr(self, key) <= 4096, f"{key} must be from 1 to 4096")

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


@dataclass(frozen=True)
class Model:
    """A folder's contents, read at once so that later changes on disk cannot mix two models."""

    card: Card
    network: bytes
    frame_path: bytes
    """Empty for a generator from elsewhere."""
    probe: Frame
    expected: Frame | None
    """None for a generator from elsewhere, whose result on the CPU is then the reference."""
    look: str = ""
    """One of `LOOKS`, which then stands in place of a network."""

    @property
    def digest(self) -> str:
        """Names the weights, wherever they are stored. An engine depends on no more; a picture also on `settings`."""
        return hashlib.sha256(self.network + self.frame_path + f"{self.card.shape!r}{self.look}".encode()).hexdigest()

    @property
    def settings(self) -> dict[str, object]:
        """All that the card says but its descriptions, so that a key added to it counts unasked."""
        descriptions = "name", "description", "training_data", "scores"
        return {key: value for key, value in asdict(self.card).items() if key not in descriptions}


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """The model in a folder, the packaged one for None or an empty string, or the look `clahe` or `gamma`."""
    folder = Path(os.path.expanduser(path)) if path else DEFAULT_MODEL
    if not (folder / CARD).is_file():
        if (look := str(path).lower()) in LOOKS:
            card = Card(FORMAT_VERSIONS["image"], look, "image", width=1, height=1)
            return Model(card, b"", b"", read_image(DEFAULT_MODEL / PROBE), None, look)
        hint = f"; try {folder / 'model'}" if (folder / "model" / CARD).is_file() else ""
        raise ModelError(f"{folder} is not a model folder: it has no {CARD}{hint}")
    try:
        values = read_yaml(folder / CARD)
        version, newest = values.get("format_version"), max(FORMAT_VERSIONS.values())
        require(
            not isinstance(version, int) or version <= newest,
            f"it has format version {version} and this release reads up to {newest}; upgrade weather_i2i_ros",
        )
        card = build(Card, values)
        network = (folder / NETWORK).read_bytes()
        if card.kind == "image" and not any((folder / name).exists() for name in (FRAME_PATH, PROBE, EXPECTED)):
            return Model(card, network, b"", read_image(DEFAULT_MODEL / PROBE), None)
        frame_path = (folder / FRAME_PATH).read_bytes()
        probe, expected = (read_image(folder / name) for name in (PROBE, EXPECTED))
        require(probe.shape == expected.shape, f"{PROBE} and {EXPECTED} differ in size")
    except FrameError as error:
        raise ModelError(f"cannot load {PROBE} and {EXPECTED} in {folder}: {error}") from error
    except (SettingError, OSError) as error:
        raise ModelError(f"cannot load the model in {folder}: {error}") from error
    return Model(card, network, frame_path, probe, expected)
