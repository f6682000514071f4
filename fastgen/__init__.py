"""Search for feature detectors and compile them to C."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastgen.images.corners import Corners
    from fastgen.images.detect import CornerDetector
    from fastgen.images.files import read_image
    from fastgen.images.search import search_corners
    from fastgen.images.shipped import load
    from fastgen.native import available_backends
    from fastgen.trees.detector import Detector

__all__ = [
    "CornerDetector",
    "Corners",
    "Detector",
    "available_backends",
    "load",
    "read_image",
    "search_corners",
]

# Imported on first use, so that `fastgen --help` need not wait for NumPy.
_HOMES = {
    "CornerDetector": "images.detect",
    "Corners": "images.corners",
    "Detector": "trees.detector",
    "available_backends": "native",
    "load": "images.shipped",
    "read_image": "images.files",
    "search_corners": "images.search",
}


def __getattr__(name: str) -> Any:
    if name in ("events", "objects"):
        return import_module(f"fastgen.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastgen' has no attribute {name!r}")
    return getattr(import_module(f"fastgen.{_HOMES[name]}"), name)
