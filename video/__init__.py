"""Front ends that turn footage into observations, and segmenters that read posteriors."""

import lazy_loader

# The public names are in __init__.pyi. No module may share a name with one: importing it would hide the function.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
