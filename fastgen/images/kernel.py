"""Calling a detector's compiled C."""

import json
import threading
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastgen.codegen.targets import Target
from fastgen.images.corners import Corners
from fastgen.native import Library, load_library
from fastgen.trees.detector import Detector

_PREFIX = "detector"


class Records:
    """Room for corners as the C writes them, with a view of each field."""

    def __init__(self, capacity: int) -> None:
        self.rows = np.empty((capacity, 4), np.int32)
        self.capacity = capacity
        # x and y as one item, which NumPy copies ten times faster than a pair.
        self._xy, self._score = self.rows.view(np.int64)[:, :1], self.rows[:, 2]

    def corners(self, count: int, subpixel: bool = False) -> Corners:
        xy: np.ndarray = self._xy[:count].copy().view(np.int32)
        if subpixel:
            xy = xy.astype(np.float32) + self.rows[:count].view(np.int8)[:, 14:] / np.float32(128)
        return Corners(xy, self._score[:count].copy())


class _Scratch(threading.local):
    """Each thread's memory, kept between calls and shared by all detectors."""

    work_size = 0
    records = Records(0)
    work: Any = None
    output: Any = None

    def reserve(self, ffi: Any, work_size: int, capacity: int) -> None:
        if work_size > self.work_size:
            self.work = ffi.from_buffer("void *", np.empty(work_size, np.uint8))
            self.work_size = work_size
        if capacity > self.records.capacity:
            self.records = Records(capacity)
            self.output = ffi.from_buffer("void *", self.records.rows)


_scratch = _Scratch()


class Call(NamedTuple):
    """Checked options, ready for any image of one size."""

    kernel: "Kernel"
    fields: dict[str, Any]
    options: Any
    work_size: int

    def but(self, **fields: Any) -> "Call":
        """Change fields that need no more working memory."""
        fields = self.fields | fields
        return Call(self.kernel, fields, self.kernel.options(fields), self.work_size)

    def detect(self, image: np.ndarray) -> tuple[Records, int]:
        """Return this thread's records, which its next call overwrites, and how many are filled."""
        kernel, _, options, work_size = self
        scratch, (height, width) = _scratch, image.shape
        if work_size > scratch.work_size:
            scratch.reserve(kernel.ffi, work_size, 1 << 15)
        pixels, stride = kernel.rows(image)
        while True:
            records = scratch.records
            count = kernel.detect(
                pixels, width, height, stride, options,
                scratch.work, work_size, scratch.output, records.capacity,
            )  # fmt: skip
            if count <= records.capacity:
                return records, _checked(count)
            scratch.reserve(kernel.ffi, work_size, count + count // 4)

    def score_map(self, image: np.ndarray, dtype: np.dtype) -> np.ndarray:
        kernel, _, options, work_size = self
        scores, (height, width) = np.empty(image.shape, dtype), image.shape
        _scratch.reserve(kernel.ffi, work_size, 1 << 15)
        pixels, stride = kernel.rows(image)
        out = kernel.library.pointer(scores)
        _checked(
            kernel.score_map(pixels, width, height, stride, options, _scratch.work, work_size, out)
        )
        return scores

    def join(self, bands: list[np.ndarray]) -> tuple[Records, int]:
        """Merge the rows that `detect` gave for consecutive bands of one image."""
        count = sum(map(len, bands))
        records, spare = Records(count), Records(count)
        np.concatenate(bands, out=records.rows)
        cells = self.fields.get("grid_columns", 1) * self.fields.get("grid_rows", 1)
        joined, room, tally = (
            self.kernel.ffi.from_buffer("void *", array)
            for array in (records.rows, spare.rows, np.empty(2 * cells, np.uint32))
        )
        return records, self.kernel.select(joined, count, self.options, room, tally)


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
        self._options_type = self.ffi.typeof(f"{_PREFIX}_options *")

    def options(self, fields: dict[str, Any]) -> Any:
        return self.ffi.new(self._options_type, fields)

    def prepare(self, width: int, fields: dict[str, Any]) -> Call:
        options = self.options(fields)
        return Call(self, fields, options, self._work_size(width, options))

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


def _checked(result: int) -> int:
    if result < 0:
        raise RuntimeError(f"the compiled detector refused its arguments (code {result})")
    return result
