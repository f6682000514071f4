"""The 16 ways to turn, mirror and invert a patch that leave a corner a corner."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from fastgen.trees.offsets import Offset
from fastgen.trees.paths import Path, Test
from fastgen.trees.tree import Answer


class Symmetry(NamedTuple):
    inverted: bool
    mirrored: bool
    turns: int

    def move(self, offset: Offset) -> Offset:
        x, y = offset
        if self.mirrored:
            x = -x
        return ((x, y), (y, -x), (-x, -y), (-y, x))[self.turns]

    def apply(self, test: Test) -> Test:
        offset, answer = test
        return self.move(offset), Answer(2 - answer) if self.inverted else answer


SYMMETRIES = tuple(Symmetry(*parts) for parts in product((False, True), (False, True), range(4)))

# By name in a detector's file.
GROUPS = {
    "none": SYMMETRIES[:1],
    "inversion": SYMMETRIES[::8],
    "geometric": SYMMETRIES[:8],
    "full": SYMMETRIES,
}


def copies(path: Path, symmetry: str) -> set[Path]:
    return {frozenset(map(member.apply, path)) for member in GROUPS[symmetry]}


def representatives(paths: Iterable[Path], symmetry: str) -> list[Path]:
    """Keep one of each set of copies: the first in order, so that they overlap where they can."""
    return sorted({min(copies(path, symmetry), key=sorted) for path in paths}, key=sorted)
