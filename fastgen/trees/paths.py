"""A tree as the set of its ways from the root to a corner leaf."""

from collections.abc import Iterable, Mapping

from fastgen.trees.offsets import Offset
from fastgen.trees.tree import Answer, Node, Tree, preorder

Test = tuple[Offset, Answer]
Path = frozenset[Test]  # accepts a pixel when all of its tests hold
PathBits = int  # a path, with bit 3 * (the offset's number) + answer set for each test


def corner_paths(tree: Tree) -> list[Path]:
    """Return the paths that a pixel can take: none that answers one question in two ways."""
    offsets = list({node.offset for node in preorder(tree) if isinstance(node, Node)})
    tests = [(offset, answer) for offset in offsets for answer in Answer]
    return [
        frozenset(test for bit, test in enumerate(tests) if bits >> bit & 1)
        for bits in corner_path_bits(tree, {offset: n for n, offset in enumerate(offsets)})
    ]


def corner_path_bits(tree: Tree, numbers: Mapping[Offset, int]) -> list[PathBits]:
    """The same in a form that is quick to make and to hash, given a number for each offset."""
    paths = []
    pending = [(tree, 0)]
    while pending:
        tree, bits = pending.pop()
        if isinstance(tree, Node):
            shift = 3 * numbers[tree.offset]
            if known := bits >> shift & 7:
                pending.append((tree.children[known >> 1], bits))
                continue
            brighter, similar, darker = tree.children
            if darker:
                pending.append((darker, bits | 4 << shift))
            if similar:
                pending.append((similar, bits | 2 << shift))
            if brighter:
                pending.append((brighter, bits | 1 << shift))
        elif tree:
            paths.append(bits)
    return paths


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
