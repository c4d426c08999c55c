"""fourA's public Python API. Names are imported on first use, because torch alone takes seconds."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
