"""Calling a detector's compiled C."""

import json
import threading
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from cffi import FFI

from fastgen.codegen.targets import Target
from fastgen.images.corners import Corners
from fastgen.native import Library, load_library
from fastgen.trees.detector import Detector

_PREFIX = "detector"
_NULL = FFI().NULL


def new_records(capacity: int) -> np.ndarray:
    """Make room for corners as the C writes them: x, y, score, and then cell, dx and dy."""
    return np.empty((capacity, 4), np.int32)


def as_corners(records: np.ndarray, subpixel: bool = False) -> Corners:
    if subpixel:
        xy = np.empty((len(records), 2), np.float32)
        for axis in (0, 1):  # NumPy is slow on rows of two
            xy[:, axis] = records[:, axis] + records.view(np.int8)[:, 14 + axis] / np.float32(128)
        return Corners(xy, records[:, 2])
    return Corners(records[:, :2], records[:, 2])


class _Scratch(threading.local):
    """Each thread's memory, kept between calls and shared by all detectors."""

    # The work's size and address, and the records with their address: one look-up for all.
    memory: tuple[int, Any, np.ndarray, Any] = (0, _NULL, new_records(0), _NULL)

    def reserve(self, ffi: Any, work_size: int, capacity: int) -> None:
        work_size, capacity = max(work_size, self.memory[0]), max(capacity, len(self.memory[2]))
        work, records = np.empty(work_size, np.uint8), new_records(capacity)
        self.memory = (
            work_size,
            ffi.from_buffer("void *", work),
            records,
            ffi.from_buffer("void *", records),
        )


_scratch = _Scratch()


class Call(NamedTuple):
    """Checked options, ready for any image of one size."""

    kernel: "Kernel"
    options: Any
    work_size: int

    def but(self, **fields: Any) -> "Call":
        """Change options that need no more working memory."""
        options = self.kernel.new_options(self.options[0])
        for name, value in fields.items():
            setattr(options, name, value)
        return Call(self.kernel, options, self.work_size)

    def detect(self, image: np.ndarray) -> np.ndarray:
        """Return the corners' records."""
        kernel, options, work_size = self
        height, width = image.shape
        pixels, stride = kernel.rows(image)
        room, work, records, out = _scratch.memory
        capacity = len(records)
        count = kernel.detect(pixels, width, height, stride, options, work, room, out, capacity)
        if 0 <= count <= capacity:
            return records[:count].copy()
        assert count > capacity or room < work_size, f"the C refused its arguments: {count}"
        _scratch.reserve(kernel.ffi, work_size, max(count + count // 4, 1 << 15))
        return self.detect(image)

    def score_map(self, image: np.ndarray, dtype: np.dtype) -> np.ndarray:
        kernel, options, work_size = self
        scores, (height, width) = np.empty(image.shape, dtype), image.shape
        work, out = map(kernel.library.pointer, (np.empty(work_size, np.uint8), scores))
        pixels, stride = kernel.rows(image)
        error = kernel.score_map(pixels, width, height, stride, options, work, work_size, out)
        assert not error, f"the C refused its arguments: {error}"
        return scores

    def join(self, bands: list[np.ndarray]) -> np.ndarray:
        """Merge the records of consecutive bands of one image."""
        kernel, options, _ = self
        records = np.concatenate(bands)
        tally = np.empty(2 * max(options.grid_columns * options.grid_rows, 1), np.uint32)
        joined, spare, tally = (
            kernel.ffi.from_buffer("void *", array)
            for array in (records, np.empty_like(records), tally)
        )
        return records[: kernel.select(joined, len(records), options, spare, tally)]


class Kernel:
    """A detector compiled for one instruction set and one pixel depth."""

    def __init__(self, library: Library, bits: int) -> None:
        suffix = "" if bits == 8 else bits
        self.library, self.ffi = library, library.ffi
        self.detect, self.score_map, self._work_size = (
            getattr(library.functions, f"{_PREFIX}_{name}{suffix}")
            for name in ("detect", "score_map", "work_size")
        )
        self.select = getattr(library.functions, f"{_PREFIX}_select")
        self._any_pointer = self.ffi.typeof("void *")
        self.new_options = partial(self.ffi.new, self.ffi.typeof(f"{_PREFIX}_options *"))

    def prepare(self, width: int, fields: dict[str, Any]) -> Call:
        options = self.new_options(fields)
        return Call(self, options, self._work_size(width, options))

    def rows(self, array: np.ndarray) -> tuple[Any, int]:
        """Point at the first of an array's contiguous rows, and give their stride in items."""
        if array.flags.c_contiguous:
            return self.ffi.from_buffer(self._any_pointer, array), array.shape[1]
        address = self.ffi.cast(self._any_pointer, array.__array_interface__["data"][0])
        return address, array.strides[0] // array.itemsize


@lru_cache(maxsize=64)
def load_kernel(detector: Detector, style: str, target: Target, bits: int) -> Kernel:
    def generate() -> dict[str, str]:
        from fastgen.codegen.emit import emit

        return emit(detector, _PREFIX, style, [target], [bits])

    key = json.dumps([detector.encode(), style, target.name, bits])
    return Kernel(load_library(key, generate), bits)
