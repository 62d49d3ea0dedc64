"""Random numbers that are looked up, not drawn, so that no frame depends on the frames before it."""

import hashlib

import numpy as np

from weather_i2i_ros.images.frame import Array


def key_of(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest(), "big")


def uniform(key: int | Array, count: int, *indices: Array) -> Array:
    """(count, N) numbers from 0 to 1, fixed by the key, or N keys, and each of the N items' whole-number indices."""
    state: Array = np.full((count, np.size(key)), key, np.uint64)
    for index in (np.arange(count)[:, None], *indices):  # A round of SplitMix64 for each.
        state = state + (index.astype(np.int64).view(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state / 2.0**64
