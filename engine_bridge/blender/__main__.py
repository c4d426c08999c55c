"""Make Blender's environment now, and nothing else: `python -m engine_bridge.blender`."""

import sys

from engine_bridge.blender.environment import require_bpy
from skeletal.errors import InputError

try:
    require_bpy("the blender engine")
except InputError as error:
    sys.exit(str(error))
