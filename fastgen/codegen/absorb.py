"""Pass 2: add the symmetric copies, and drop each path that a shorter one covers."""

from collections.abc import Iterable

from fastgen.trees.paths import Path
from fastgen.trees.symmetry import copies


def symmetric_paths(paths: Iterable[Path], symmetry: str) -> list[Path]:
    """Return the paths in an order that is the same on every machine."""
    kept: set[Path] = set()
    for path in sorted(paths, key=len):
        if not any(other <= path for other in kept):
            kept |= copies(path, symmetry)
    return sorted(kept, key=sorted)
