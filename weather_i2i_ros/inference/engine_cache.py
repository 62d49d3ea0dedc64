"""Built TensorRT engines on disk."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from weather_i2i_ros.atomic import staged

logger = logging.getLogger(__name__)

_SEAL_BYTES = 32


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("WEATHER_I2I_CACHE") or base / "weather_i2i_ros")


@dataclass(frozen=True)
class CachedEngine:
    """Everything that an engine belongs to, and its place in the cache."""

    model_digest: str
    tensorrt_version: str
    gpu: str
    precision: str
    shape: tuple[int, int]

    @property
    def path(self) -> Path:
        return cache_folder() / f"{self.shape[1]}x{self.shape[0]}-{self._seal(b'').hex()[:24]}.engine"

    def load(self) -> bytes | None:
        """None unless the file is whole and was built for exactly this: TensorRT may crash on others."""
        try:
            data = self.path.read_bytes()
        except OSError:
            return None
        seal, plan = data[:_SEAL_BYTES], data[_SEAL_BYTES:]
        return plan if seal == self._seal(plan) else None

    def store(self, plan: bytes) -> None:
        """A read-only or full disk costs the next start a build, and this one nothing."""
        try:
            with staged(self.path) as draft:
                draft.write_bytes(self._seal(plan) + plan)
        except OSError as error:
            logger.warning("cannot cache the engine (%s); set WEATHER_I2I_CACHE to a writable folder", error)

    def _seal(self, plan: bytes) -> bytes:
        return hashlib.sha256(repr(self).encode() + plan).digest()
