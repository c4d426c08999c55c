"""Trained networks: scoring clips with them, and keeping them on disk."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from jaxtyping import Float
from torch import nn

from fourA.detection import check_detection
from fourA.flow.network import SHIPPED as SHIPPED_HOURGLASS
from fourA.flow.network import hourglass_file
from fourA.options import DetectOptions
from fourA.recognition.examples import Example
from fourA.recognition.metrics import Scores, fuse
from fourA.recognition.models import spec_of
from fourA.recognition.models.spec import Shape, Spec
from fourA.recognition.options import TrainOptions
from fourA.recognition.preparation import Shelf, prepare
from fourA.recognition.sampling import testing_times
from fourA.recognition.shots import Shot
from fourA.recognition.streams import Series
from qgcn.weights import resolve_device
from skeletal.errors import InputError
from skeletal.files import atomic_write
from skeletal.parallel import Progress
from skeletal.timeline import Times

FORMAT_VERSION = 1
WEIGHTS_NAME = "weights.safetensors"
LISTING = "recogniser.json"


@dataclass(frozen=True, eq=False)
class Member:
    """One trained network, and what it needs to see a clip as it did in training."""

    options: TrainOptions
    network: nn.Module
    classes: list[str]
    shape: Shape
    span: float
    """The seconds that nine in ten of its training clips do not exceed."""

    @cached_property
    def spec(self) -> Spec:
        """With no augmentation."""
        return spec_of(replace(self.options, jitter=False, mirror=False))

    def score(self, clips: Iterable[tuple[Shot | Series, Times]]) -> Scores:
        """For each opened clip, the mean probabilities of the draws from the given frames of it."""
        spec, rng, owners = self.spec, np.random.default_rng(0), []

        def samples() -> Iterator[np.ndarray]:
            for owner, (opened, times) in enumerate(clips):
                for draw in testing_times(spec.sampling, spec.frames, times, self.span):
                    owners.append(owner)
                    yield spec.stream.take(opened, draw, rng)

        device, waiting = next(self.network.eval().parameters()).device, samples()
        results = [np.zeros((0, len(self.classes)))]
        with torch.no_grad():
            while batch := list(islice(waiting, spec.schedule.batch)):
                logits = self.network(spec.stream.finish(torch.from_numpy(np.stack(batch)).to(device)))
                results.append(logits.float().softmax(dim=1).cpu().numpy())
        totals: Float[np.ndarray, "clips classes"] = np.zeros((len(set(owners)), len(self.classes)))
        np.add.at(totals, owners, np.concatenate(results))
        return totals / totals.sum(axis=1, keepdims=True)

    def score_whole(self, examples: Sequence[Example], shelf: Shelf | None = None) -> Scores:
        """`score`, for all of each example."""
        opened = (shelf[example] if shelf else self.spec.stream.open(example) for example in examples)
        return self.score((clip, clip.times) for clip in opened)

    def save(self, path: Path) -> None:
        """Write its weights, with all else as their metadata."""
        spec, options = self.spec, self.options
        seeing: dict[str, Any] = {"model": options.model, "crop": options.crop, "shrink": options.shrink}
        seeing |= {"frames": spec.frames, "sampling": spec.sampling, "size": spec.stream.size or None}
        if hasattr(spec.stream, "backbone"):
            given = options.backbone
            seeing["backbone"] = str(Path(given).resolve()) if given and Path(given).exists() else given
        if hasattr(spec.stream, "hourglass"):
            # It has learned this hourglass's habits, and a later release may ship another.
            with atomic_write(path.with_name(SHIPPED_HOURGLASS.name)) as partial:
                shutil.copy2(hourglass_file(options.hourglass), partial)
        about = {"version": FORMAT_VERSION, "options": seeing | {"people": options.people}}
        about |= {"classes": self.classes, "shape": self.shape, "span": self.span}
        state = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        with atomic_write(path) as partial:
            safetensors.torch.save_file(state, partial, {"foura_recogniser": json.dumps(about)})


def load_member(path: Path, detection: DetectOptions) -> Member:
    """A network that `Member.save` wrote. It finds people by `detection`: a file must not choose code."""
    try:
        with safetensors.safe_open(path, "pt") as stored:
            about = json.loads((stored.metadata() or {})["foura_recogniser"])
        _check_version(path, about)
        seeing = {name: value for name, value in about["options"].items() if not name.startswith("pose")}
        if (hourglass := path.with_name(SHIPPED_HOURGLASS.name)).exists():
            seeing["hourglass"] = str(hourglass)
        looking = {
            name: getattr(detection, name) for name in ("pose", "pose_weights", "source_fps", "device")
        }
        options, shape = TrainOptions(**seeing, **looking), tuple(about["shape"])
        network = spec_of(options).build(len(about["classes"]), shape)
        network.load_state_dict(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, RuntimeError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not the weights of a fourA recogniser, or damaged ones") from error
    return Member(
        options, network.to(resolve_device(detection.device)), about["classes"], shape, about["span"]
    )


def _check_version(path: Path, about: dict[str, Any]) -> None:
    if about["version"] > FORMAT_VERSION:
        raise InputError(f"{path}: has format version {about['version']}; upgrade fourA to read it")


@dataclass(frozen=True, eq=False)
class Recogniser:
    """One network, or several whose scores are fused."""

    members: list[Member]
    weights: list[float]

    @property
    def classes(self) -> list[str]:
        """A class's number is its place here."""
        return self.members[0].classes

    def score(
        self, examples: Sequence[Example], workers: int | None = None, progress: Progress | None = None
    ) -> tuple[Scores, dict[Example, str]]:
        """Each example's probabilities, NaN where no network could use it, and the causes of those."""
        ready = prepare(examples, [member.spec.stream for member in self.members], workers, progress)
        scores = np.full((len(ready), len(examples), len(self.classes)), np.nan)
        for own, member, state in zip(scores, self.members, ready, strict=True):
            own[[example not in state.causes for example in examples]] = member.score_whole(state.usable)
        failed = {
            e: cause for e, cause in ready[-1].causes.items() if all(e in state.causes for state in ready)
        }
        return fuse(scores, self.weights), failed

    def list_in(self, out: Path) -> None:
        """Mark the run in `out`, which holds each member's weights, as finished."""
        members = {member.options.model: w for member, w in zip(self.members, self.weights, strict=True)}
        with atomic_write(out / LISTING) as partial:
            listing = {"version": FORMAT_VERSION, "members": members, "classes": self.classes}
            partial.write_text(json.dumps(listing, indent=1))


def load_recogniser(run: Path | str, detection: DetectOptions | None = None) -> Recogniser:
    """The recogniser that `train` left in the folder `run`."""
    run, detection = Path(run), detection or DetectOptions()
    check_detection(detection)
    if not (run / LISTING).is_file():
        unfinished = (run / ".foura-recogniser").exists()
        cause = (
            "its training is unfinished; run it again"
            if unfinished
            else "not a folder that foura train wrote"
        )
        raise InputError(f"{run}: {cause}")
    try:
        listing = json.loads((run / LISTING).read_bytes())
        _check_version(run, listing)
        members = {str(name): float(weight) for name, weight in listing["members"].items()}
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{run / LISTING}: is damaged") from error
    return Recogniser(
        [load_member(run / name / WEIGHTS_NAME, detection) for name in members], [*members.values()]
    )
