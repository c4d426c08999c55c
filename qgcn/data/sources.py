"""The motions of one split, from whichever sources the user names."""

from pathlib import Path

from qgcn.data.h3wb import load_h3wb
from skeletal.corpus import Split, load_corpus
from skeletal.errors import InputError
from skeletal.motion import Motion


def load_motions(mocap: Path | None, h3wb: Path | None, split: Split) -> list[Motion]:
    """Motion capture, H3WB or both."""
    if mocap is None and h3wb is None:
        raise InputError("there is no data: give --mocap, --h3wb or both")
    motions = list(load_corpus(mocap, split).values()) if mocap else []
    return motions + ([take.motion for take in load_h3wb(h3wb, split)] if h3wb else [])
