"""Screens: single trees that reject most pixels in a few questions, and never a corner."""

from collections.abc import Sequence

from fastgen.trees.id3 import Patches, learn_tree
from fastgen.trees.paths import Path
from fastgen.trees.tree import Answer, Node, Tree

BUDGET = 170  # nodes; keeps FAST-9, for both pixel depths, within 16 KB of Thumb code


def learn_screen(
    paths: Sequence[Path], patches: Patches | None = None, budget: int = BUDGET
) -> Tree:
    return learn_tree(_relaxed(paths), patches, budget)


def is_safe(screen: Tree, paths: Sequence[Path]) -> bool:
    """Say whether the answers at each rejecting leaf contradict every path."""

    def check(tree: Tree, live: list[dict[tuple[int, int], Answer]]) -> bool:
        if not isinstance(tree, Node) or not live:
            return tree is True or not live
        return all(
            check(child, [tests for tests in live if tests.get(tree.offset, answer) == answer])
            for answer, child in enumerate(tree.children)
        )

    return check(screen, [dict(path) for path in _relaxed(paths)])


def _relaxed(paths: Sequence[Path]) -> list[Path]:
    """Drop similar tests: one that fails at a threshold may hold at a higher one."""
    relaxed = {frozenset(test for test in path if test[1] != Answer.SIMILAR) for path in paths}
    return sorted(relaxed, key=sorted)
