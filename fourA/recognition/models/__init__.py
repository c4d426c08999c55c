"""The models. Each is a module here, named after it, with a `SPEC`."""

from dataclasses import fields, replace
from functools import partial
from importlib import import_module
from typing import Any

from fourA.options import DetectOptions
from fourA.recognition.models.spec import Schedule, Spec
from fourA.recognition.options import TrainOptions
from skeletal.errors import InputError

_SMALL_FRAMES = 8
_SMALL_SCHEDULE = Schedule(
    learning_rate=3e-3,
    batch=16,
    epochs=20,
    least_steps=400,
    label_smoothing=0.1,
    checkpoint_every=400,
    light=True,
)
"""From random weights and in few steps, the papers' optimisers get nowhere."""


def spec_of(options: TrainOptions) -> Spec:
    """The spec of `options.model`, a single network, with whatever the options set laid over it."""
    spec: Spec = import_module(f"{__name__}.{options.model.replace('-', '_')}").SPEC
    if options.shrink > 1:
        if spec.small is None:
            raise InputError(f"{options.model} is small already, and takes no shrink")
        if options.weights:
            raise InputError("published weights fit only a model that is not shrunk")
        build, frames = partial(spec.build, shrink=options.shrink), min(spec.frames, _SMALL_FRAMES)
        spec = replace(spec, stream=spec.small, frames=frames, build=build, schedule=_SMALL_SCHEDULE)

    def given(part: Any) -> dict[str, Any]:
        values = {field.name: getattr(options, field.name, None) for field in fields(part)}
        return {name: value for name, value in values.items() if value is not None}

    detection = replace(DetectOptions(**given(DetectOptions)), sparse=None)
    stream = replace(spec.stream, **given(spec.stream), detection=detection)
    return replace(
        spec, **given(spec), stream=stream, schedule=replace(spec.schedule, **given(spec.schedule))
    )
