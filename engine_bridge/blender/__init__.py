"""The path-traced engine. Blender's own Python imports this package too, and lacks most of our libraries."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
