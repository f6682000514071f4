"""Pass 2: add the symmetric copies, and drop each path that a shorter one covers."""

from collections.abc import Iterable

from fastgen.trees.paths import Path
from fastgen.trees.symmetry import copies


def symmetric_paths(paths: Iterable[Path], symmetry: str, max_tests: int) -> list[Path]:
    """Return the paths in an order that is the same on every machine."""
    kept: set[Path] = set()
    tests = 0
    for path in sorted(paths, key=len):
        if not any(other <= path for other in kept):
            kept |= (fresh := copies(path, symmetry))
            tests += len(fresh) * len(path)
            if tests > max_tests:
                raise ValueError(
                    f"a tree is too large to compile: simplified, and with their symmetric "
                    f"copies, its paths may hold at most {max_tests} tests"
                )
    return sorted(kept, key=sorted)
