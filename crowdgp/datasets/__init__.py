"""Simulators and checksummed loaders of public data.

__init__.pyi lists the names. Each is imported on first use, so a simulator needs no downloader.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
