"""One judged frame, in every form that is compared."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from weather_i2i_ros.images.frame import Array

T = TypeVar("T")

RAW, MODEL, PACKAGED, CEILING = "raw", "model", "packaged", "ceiling"
NOISE = "noise"


class ReferenceFrame(NamedTuple):
    """The sunny drive's frame at the same place."""

    name: str
    rgb: Array


@dataclass
class Sample:
    number: int
    """Its index among the judged frames."""
    name: str
    images: dict[str, Array]
    """RGB by method. A method that changed nothing holds the raw array itself."""
    reference: ReferenceFrame | None = None
    ceiling: ReferenceFrame | None = None
    reduced: dict[str, Array] | None = None
    """In a drive, `images` at the size at which motion is followed."""
    previous: dict[str, Array] | None = None
    """The same for the frame before, where frames follow one another."""
    noisy: Array | None = None
    """The raw frame with harmless noise, which shows how much a detector wavers by itself."""
    condition: str = ""
    """What the camera saw, as its status would say."""
    lens: str = ""
    _results: dict[tuple[object, int], Any] = field(default_factory=dict)

    @property
    def raw(self) -> Array:
        return self.images[RAW]

    @property
    def with_ceiling(self) -> dict[str, Array]:
        return self.images | ({CEILING: self.ceiling.rgb} if self.ceiling else {})

    def extended(self, images: dict[str, Array]) -> "Sample":
        """A sample with more methods, which starts with this one's results."""
        return replace(self, images=self.images | images, _results=dict(self._results))

    def remember(self, model: Callable[[Array], T], rgb: Array, result: T) -> None:
        self._results[model, id(rgb)] = result

    def result(self, model: Callable[[Array], T], rgb: Array) -> T:
        """`model(rgb)`, run once however many methods and measures ask for it."""
        key = model, id(rgb)
        if key not in self._results:
            self._results[key] = model(rgb)
        result: T = self._results[key]
        return result
