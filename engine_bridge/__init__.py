"""Films motions on clothed people: a `Scene` that knows no engine, and the engines that draw it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
