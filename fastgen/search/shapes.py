"""Mutations of a whole path that keep its own symmetry.

A path that looks the same when turned or mirrored has fewer distinct copies, so it costs a half
to an eighth of the operations. Changing one test at a time would never keep that.
"""

from collections.abc import Callable, Iterable, Sequence
from math import cos, sin
from random import Random

from fastgen.search.mutations import Offsets
from fastgen.trees.paths import Test, chain, corner_paths
from fastgen.trees.symmetry import SYMMETRIES, Symmetry
from fastgen.trees.tree import Answer, Tree, accepts_flat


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
        tree, offsets, random, lambda tests, kept: set(tests) - _closure([random.choice(tests)], kept)
    )


def stretch_shape(tree: Tree, offsets: Offsets, random: Random) -> Tree:
    """Scale the path, and perhaps turn it."""
    scale, angle = random.uniform(0.7, 1.4), random.choice((0, random.uniform(-0.8, 0.8)))
    a, b = scale * cos(angle), scale * sin(angle)

    def edit(tests: list[Test], _: list[Symmetry]) -> set[Test]:
        return {((round(a * x - b * y), round(b * x + a * y)), answer) for (x, y), answer in tests}

    return _edit_shape(tree, offsets, random, edit)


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
