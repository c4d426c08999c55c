"""SURREACT's 3D ResNet-50 on the hourglass's flow."""

from dataclasses import replace

from fourA.recognition.models import r3d
from fourA.recognition.streams.estimates import EstimatedFlow

SPEC = replace(r3d.SPEC, stream=EstimatedFlow(size=64), small=EstimatedFlow(size=24))
