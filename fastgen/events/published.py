"""The published detectors that need no training."""

from fastgen.events.designs import Design
from fastgen.trees.offsets import FAST_RING, Offset, ring
from fastgen.trees.paths import Path
from fastgen.trees.symmetry import copies
from fastgen.trees.tree import Answer, Node, Tree

RINGS = (FAST_RING, ring([(0, 4), (1, 4), (2, 3), (3, 2), (4, 1)]))
ARCS = ((3, 6), (4, 8))  # the shortest and the longest arc of each ring
TRAIL_US = 50_000


def arc_tree(offsets: tuple[Offset, ...], shortest: int, longest: int) -> Tree:
    """With its geometric copies, accept where an arc is newer than the rest of the ring."""
    paths: list[Path] = []
    for length in range(shortest, longest + 1):
        for start in range(len(offsets)):
            path = frozenset(
                (offset, Answer.SIMILAR if (i - start) % len(offsets) < length else Answer.DARKER)
                for i, offset in enumerate(offsets)
            )
            if copies(path, "geometric").isdisjoint(paths):
                paths.append(path)
    return _trie(offsets, paths)


def _trie(offsets: tuple[Offset, ...], paths: list[Path]) -> Tree:
    if not paths or not offsets:
        return bool(paths)
    branches = ([path for path in paths if (offsets[0], answer) in path] for answer in Answer)
    return Node(offsets[0], tuple(_trie(offsets[1:], branch) for branch in branches))


def published() -> list[Design]:
    trees = tuple(arc_tree(offsets, *arc) for offsets, arc in zip(RINGS, ARCS, strict=True))
    return [
        Design("evfast", "trees", "latest", 0, trees=trees),
        Design("arcstar", "arcstar", "latest", 0, TRAIL_US),
        Design("evharris", "evharris", "arrival", 8),
    ]
