"""Running a search's candidates without compiling them. The corners equal the generated code's."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from fastgen.codegen.emit import plan
from fastgen.codegen.simplify import simplest_paths
from fastgen.images.corners import Corners
from fastgen.images.kernel import Records
from fastgen.native import Library, choose_target, load_template
from fastgen.trees.detector import Detector
from fastgen.trees.paths import Path
from fastgen.trees.tree import Answer, Tree

SLACK = 256  # the interpreter works four vectors at a time, past the ends of rows
TEST_ORDER = (Answer.BRIGHTER, Answer.DARKER, Answer.SIMILAR)


@dataclass
class TreeMap:
    """One tree's scores on all frames, end to end, filled in frame by frame as they are needed."""

    scores: np.ndarray
    program: np.ndarray | None = None
    filled: set[int] = field(default_factory=set)


class Evaluator:
    """Detects on fixed 8-bit frames. A mutation changes one tree, so each tree's scores are kept."""

    def __init__(self, frames: Sequence[np.ndarray], options: Sequence[dict[str, Any]]) -> None:
        """`options` holds, for each frame, fields of the C's options."""
        self.shapes = [frame.shape for frame in frames]
        self.pitches = [width + SLACK for _, width in self.shapes]
        sizes = (len(frame) * pitch for frame, pitch in zip(frames, self.pitches, strict=True))
        *self.starts, self.map_size = accumulate(sizes, initial=0)
        self._frames = [np.append(frame, np.zeros(SLACK, np.uint8)) for frame in frames]
        self._options = options
        self._maps: OrderedDict[object, TreeMap] = OrderedDict()
        self._work = np.empty(0, np.uint8)
        self._records = Records(1 << 15)

    def choose(self, detector: Detector) -> None:
        """Make `detector` the one that `detect` runs."""
        self._chosen = maps = self._tree_maps(detector)
        self._library = library = _pipeline(detector.blended)
        tests = max((len(tree.program) for tree in maps if tree.program is not None), default=0)
        self._tests = library.ffi.new("uint8_t *[]", tests)
        pointers = {"map": [library.pointer(tree.scores) for tree in maps], "tests": self._tests}
        self._plan = library.ffi.new("detector_plan *", plan(detector) | pointers)

    def detect(self, frame: int) -> Corners:
        library, chosen, (height, width) = self._library, self._plan, self.shapes[frame]
        chosen.map_start, chosen.map_pitch = self.starts[frame], self.pitches[frame]
        for index, tree in enumerate(self._chosen):
            missing = None if frame in tree.filled else tree.program
            chosen.program[index] = library.ffi.NULL if missing is None else library.pointer(missing)
            tree.filled.add(frame)
        options = library.ffi.new("search_options *", self._options[frame])
        if (size := library.functions.search_work_size(chosen, width, options)) > len(self._work):
            self._work = np.empty(size + SLACK, np.uint8)
        while True:
            records = self._records
            count = library.functions.search_detect(
                chosen, library.pointer(self._frames[frame]), width, height, options,
                library.pointer(self._work), size,
                library.ffi.from_buffer("void *", records.rows), records.capacity,
            )  # fmt: skip
            assert count >= 0, count
            if count <= records.capacity:
                return records.corners(count)
            self._records = Records(2 * count)

    def _tree_maps(self, detector: Detector) -> list[TreeMap]:
        maps = []
        for tree in detector.trees:
            key = tree, detector.symmetry, detector.smooth_image, detector.border
            if key not in self._maps:
                # Room for a candidate, its parent, and one more.
                full = len(self._maps) > 2 * len(detector.trees) + 1
                scores = self._maps.popitem(last=False)[1].scores if full else self.new_map()
                self._maps[key] = TreeMap(scores, _program(cached_paths(tree, detector.symmetry)))
            self._maps.move_to_end(key)
            maps.append(self._maps[key])
        return maps

    def new_map(self) -> np.ndarray:
        return np.zeros(self.map_size, np.uint8)


@lru_cache(maxsize=256)
def cached_paths(tree: Tree, symmetry: str) -> list[Path]:
    return simplest_paths(tree, symmetry)


def _program(paths: Sequence[Path]) -> np.ndarray:
    words = []
    for path in paths:
        groups = [[offset for offset, answer in path if answer == kind] for kind in TEST_ORDER]
        words += [*map(len, groups), *(step for group in groups for xy in group for step in xy)]
    return np.array([*words, 0, 0, 0], np.int32)


def _pipeline(blended: bool) -> Library:
    return load_template("images/evaluator", P="search", blended=blended, targets=(choose_target(),))
