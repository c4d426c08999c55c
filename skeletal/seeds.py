"""Random streams that depend only on what they are for, never on the order of the work."""

import hashlib

import numpy as np


def derive_rng(seed: int, *purpose: str | int) -> np.random.Generator:
    """The generator for one use of `seed`, such as `derive_rng(seed, clip, variant, view)`."""
    digest = hashlib.sha256(repr((seed, *map(str, purpose))).encode()).digest()
    return np.random.default_rng(np.frombuffer(digest, np.uint8).astype(np.uint32))
