from .engine import frames as frames
from .engine import is_our_blend as is_our_blend
from .engine import shoot as shoot
from .process import BlenderError as BlenderError
