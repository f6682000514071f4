"""Random changes to a tree. To add one, write it here and list it in a recipe."""

from collections.abc import Callable, Sequence
from random import Random

from fastgen.trees.offsets import Offset
from fastgen.trees.paths import Test, corner_paths, with_path, without_path
from fastgen.trees.tree import MAX_DEPTH, MAX_SIZE, Answer, Node, Tree, accepts_flat, depth, size

Offsets = Sequence[Offset]
Mutation = Callable[[Tree, Offsets, Random], Tree]


def random_tree(levels: int, offsets: Offsets, random: Random, may_accept: bool = False) -> Tree:
    """Grow a full tree. A leaf on a similar branch, or at the root, is never a corner."""
    if not levels:
        return may_accept and random.random() < 0.5
    children = (random_tree(levels - 1, offsets, random, a != Answer.SIMILAR) for a in Answer)
    return Node(random.choice(offsets), tuple(children))


def mutate_as_published(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Apply one of FAST-ER's five mutations, at a node or leaf picked uniformly."""

    def change(target: Tree, may_accept: bool) -> Tree:
        if not isinstance(target, Node):
            flips = may_accept and random.random() < 0.5
            return not target if flips else random_tree(1, offsets, random)
        match random.randrange(3):
            case 0:
                return Node(random.choice(offsets), target.children)
            case 1:
                source, replaced = random.sample(range(3), 2)
                copy = target.children[source]
                return target.with_child(replaced, _constrained(copy, replaced))
            case _:
                return random_tree(0, offsets, random, may_accept)

    return _if_legal(_replace_at(tree, random.randrange(size(tree)), change), tree)


def move_offset(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Move one test of one path by a pixel."""

    def edit(tests: list[Test]) -> list[Test]:
        (x, y), answer = tests.pop(random.randrange(len(tests)))
        near = [(u, v) for u, v in offsets if max(abs(u - x), abs(v - y)) == 1]
        return [*tests, (random.choice(near or offsets), answer)]

    return _edit_path(tree, random, edit)


def add_test(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Ask one more question on one path."""
    test = random.choice(offsets), Answer(random.randrange(3))
    return _edit_path(tree, random, lambda tests: [*tests, test])


def drop_test(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Ask one question fewer on one path."""
    return _edit_path(tree, random, lambda tests: random.sample(tests, len(tests) - 1))


def _edit_path(tree: Tree, random: Random, edit: Callable[[list[Test]], list[Test]]) -> Tree:
    """Swap one of the tree's paths for an edited copy."""
    paths = corner_paths(tree)
    if not paths or not (old := random.choice(paths)):
        return tree
    new = dict(edit(sorted(old)))
    return _if_legal(with_path(without_path(tree, dict(old)), new), tree)


def _replace_at(
    tree: Tree, index: int, change: Callable[[Tree, bool], Tree], may_accept: bool = False
) -> Tree:
    """Change the subtree that is number `index` in preorder."""
    if isinstance(tree, Node) and index:
        index -= 1
        for answer, child in enumerate(tree.children):
            if index < size(child):
                changed = _replace_at(child, index, change, answer != Answer.SIMILAR)
                return tree.with_child(answer, changed)
            index -= size(child)
    return change(tree, may_accept)


def _constrained(child: Tree, answer: int) -> Tree:
    return False if child is True and answer == Answer.SIMILAR else child


def _if_legal(mutant: Tree, original: Tree) -> Tree:
    fits = depth(mutant) <= MAX_DEPTH and size(mutant) <= MAX_SIZE
    return mutant if fits and not accepts_flat(mutant) else original
