"""Mutations of whole paths and trees that keep their own symmetry.

A path that looks the same when turned or mirrored has fewer distinct copies, so it costs a half
to an eighth of the operations. Changing one test at a time would never keep that.
"""

from collections.abc import Callable, Iterable, Sequence
from math import cos, sin, tau
from random import Random

from fastgen.search.mutations import Offsets
from fastgen.trees.offsets import Offset
from fastgen.trees.paths import Test, chain, corner_paths, tree_of
from fastgen.trees.symmetry import SYMMETRIES, Symmetry, representatives
from fastgen.trees.tree import Answer, Node, Tree, accepts_flat, preorder


def random_shape(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Start afresh: a few tests, and their images under one or two symmetries."""
    answers = random.choices(list(Answer), (6, 1, 2), k=random.randint(0, 2))
    tests = [(random.choice(offsets), answer) for answer in (Answer.BRIGHTER, *answers)]
    members = random.choices(SYMMETRIES, [3 - 2 * s.inverted for s in SYMMETRIES], k=2)
    return _as_tree(_closure(tests, members), offsets) or tree


def move_orbit(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Move a test by a pixel, and its images with it."""

    def edit(tests: list[Test], members: list[Symmetry]) -> set[Test]:
        (x, y), answer = old = random.choice(tests)
        new = (x + random.randint(-1, 1), y + random.randint(-1, 1)), answer
        return set(tests) - _closure([old], members) | _closure([new], members)

    return _edit_shape(tree, offsets, random, edit)


def add_orbit(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Add a test and its images."""
    test = random.choice(offsets), random.choice(list(Answer))
    return _edit_shape(tree, offsets, random, lambda tests, kept: _closure([*tests, test], kept))


def drop_orbit(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Drop a test and its images."""
    return _edit_shape(
        tree,
        offsets,
        random,
        lambda tests, kept: set(tests) - _closure([random.choice(tests)], kept),
    )


def random_ring(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Start afresh with a segment test: one pattern, at every turn round a ring of any size."""
    count, radius = random.choice((8, 12, 16, 16)), random.uniform(1.8, 7)
    phase = random.choice((0, 0.5))
    angles = [tau * (step + phase) / count for step in range(count)]
    ring = [(round(radius * cos(angle)), round(radius * sin(angle))) for angle in angles]
    if random.random() < 0.8:
        # Just over half the ring is what tells a corner from an edge.
        length = count // 2 + 1 + random.choice((0, 0, 0, 0, 0, -2, -1, 1))
        pattern = dict.fromkeys(range(length), Answer.BRIGHTER)
    else:
        steps = random.sample(range(count), random.randint(2, 4))
        pattern = {step: random.choice((Answer.BRIGHTER, Answer.DARKER)) for step in steps}
    paths = [
        frozenset((ring[(step + turn) % count], answer) for step, answer in pattern.items())
        for turn in range(count // 4)
    ]
    fits = len(set(ring)) == count and set(ring) <= set(offsets)
    return tree_of(representatives(paths, "full")) if fits else tree


def move_everywhere(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Move an offset by a pixel in all paths and copies, so that they still share their work."""
    asked = [node.offset for node in preorder(tree) if isinstance(node, Node)]
    x, y = old = random.choice(asked or offsets)
    new = x + random.randint(-1, 1), y + random.randint(-1, 1)
    moves = {member.move(old): member.move(new) for member in SYMMETRIES}
    return _relabelled(tree, lambda offset: moves.get(offset, offset), offsets)


def stretch(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Scale all offsets."""
    scale = random.uniform(0.7, 1.4)
    return _relabelled(tree, lambda xy: (round(scale * xy[0]), round(scale * xy[1])), offsets)


def _relabelled(tree: Tree, move: Callable[[Offset], Offset], offsets: Offsets) -> Tree:
    def walk(tree: Tree) -> Tree:
        if not isinstance(tree, Node):
            return tree
        offset = move(tree.offset)
        return Node(offset if offset in offsets else tree.offset, tuple(map(walk, tree.children)))

    return walk(tree)


def _edit_shape(
    tree: Tree,
    offsets: Offsets,
    random: Random,
    edit: Callable[[list[Test], list[Symmetry]], set[Test]],
) -> Tree:
    """Replace the tree by one of its paths, edited. `edit` is told the path's own symmetries."""
    paths = corner_paths(tree)
    if not paths:
        return tree
    path = random.choice(paths)
    members = [member for member in SYMMETRIES if all(member.apply(test) in path for test in path)]
    return _as_tree(edit(sorted(path), members), offsets) or tree


def _closure(tests: Iterable[Test], members: Sequence[Symmetry]) -> set[Test]:
    found = set(tests)
    while fresh := {member.apply(test) for member in members for test in found} - found:
        found |= fresh
    return found


def _as_tree(tests: set[Test], offsets: Offsets) -> Tree:
    """Return the tree for a path, or False for a path that is contradictory, flat or too wide."""
    asked = {offset for offset, _ in tests}
    tree = chain(tests)
    return len(asked) == len(tests) and asked <= set(offsets) and not accepts_flat(tree) and tree
