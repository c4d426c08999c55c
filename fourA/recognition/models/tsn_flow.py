"""A temporal segment network on a stack of five flow fields from each third of the clip."""

from dataclasses import replace

from fourA.recognition.models import tsn
from fourA.recognition.streams.stacks import FlowStacks, StoredStacks

SPEC = replace(tsn.SPEC, stream=FlowStacks(size=224), small=StoredStacks(size=24))
