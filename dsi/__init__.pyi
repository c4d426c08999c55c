from .interpolation import interpolate as interpolate
from .interpolation import stream as stream
from .options import DEFAULT_METHOD as DEFAULT_METHOD
from .options import Method as Method
from .options import Settings as Settings
from .plotting import plot_angles as plot_angles
from .segmentation import find_cuts as find_cuts
from .variation import vary as vary
