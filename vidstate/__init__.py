"""Latent-state models in JAX, and video segmentation built on them."""

import lazy_loader

# The public names are listed once, in __init__.pyi, and imported on first use: the command line starts without JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
