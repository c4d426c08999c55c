"""The models. Each is a module here, named after it, with a `SPEC`."""

from dataclasses import fields, replace
from importlib import import_module
from typing import Any

from fourA.options import DetectOptions
from fourA.recognition.models.spec import Spec
from fourA.recognition.options import TrainOptions


def spec_of(options: TrainOptions) -> Spec:
    """The spec of `options.model`, a single network, with whatever the options set laid over it."""
    spec: Spec = import_module(f"{__name__}.{options.model.replace('-', '_')}").SPEC

    def given(part: Any) -> dict[str, Any]:
        values = {field.name: getattr(options, field.name, None) for field in fields(part)}
        return {name: value for name, value in values.items() if value is not None}

    detection = replace(DetectOptions(**given(DetectOptions)), sparse=None)
    stream = replace(spec.stream, **given(spec.stream), detection=detection)
    return replace(
        spec, **given(spec), stream=stream, schedule=replace(spec.schedule, **given(spec.schedule))
    )
