"""A tree as the set of its ways from the root to a corner leaf."""

from collections.abc import Iterable, Mapping

from fastgen.trees.offsets import Offset
from fastgen.trees.tree import Answer, Node, Tree

Test = tuple[Offset, Answer]
Path = frozenset[Test]  # accepts a pixel when all of its tests hold


def corner_paths(tree: Tree, known: Mapping[Offset, Answer] | None = None) -> list[Path]:
    """Return the paths that a pixel can take: none that answers one question in two ways."""
    known = known or {}
    if not isinstance(tree, Node):
        return [frozenset(known.items())] if tree else []
    answers = [known[tree.offset]] if tree.offset in known else Answer
    return [
        path
        for answer in answers
        if (child := tree.children[answer])
        for path in corner_paths(child, {**known, tree.offset: answer})
    ]


def chain(tests: Iterable[Test]) -> Tree:
    """Return the tree whose only path is `tests`."""
    tree: Tree = True
    for offset, answer in sorted(tests, reverse=True):
        tree = Node(offset, (False, False, False)).with_child(answer, tree)
    return tree


def tree_of(paths: Iterable[Path]) -> Tree:
    """Return a tree that accepts what any of a few paths do. It grows exponentially with them."""
    tree: Tree = False
    for path in paths:
        tree = with_path(tree, dict(path))
    return tree


def without_path(tree: Tree, answers: dict[Offset, Answer]) -> Tree:
    """Make the corner leaf that `answers` lead to a non-corner."""
    if not isinstance(tree, Node):
        return False
    answer = answers[tree.offset]
    pruned = tree.with_child(answer, without_path(tree.children[answer], answers))
    return pruned if any(pruned.children) else False


def with_path(tree: Tree, answers: dict[Offset, Answer]) -> Tree:
    """Make the tree also accept every patch that gives `answers`."""
    if not isinstance(tree, Node) or not answers:
        return tree is True or chain(answers.items())
    if tree.offset not in answers:
        return Node(tree.offset, tuple(with_path(child, answers) for child in tree.children))
    rest = dict(answers)
    answer = rest.pop(tree.offset)
    return tree.with_child(answer, with_path(tree.children[answer], rest))
