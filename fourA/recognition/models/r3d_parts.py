"""SURREACT's 3D ResNet-50 on the hourglass's parts."""

from dataclasses import replace

from fourA.recognition.models import r3d
from fourA.recognition.streams.estimates import EstimatedParts

SPEC = replace(r3d.SPEC, stream=EstimatedParts(size=64), small=EstimatedParts(size=24))
