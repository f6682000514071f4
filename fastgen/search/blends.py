"""Mutations of a whole detector: its trees, their weights and its smoothing."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from random import Random

from fastgen.search import mutations, shapes
from fastgen.trees.detector import MAX_GAIN, MAX_TREES, Detector
from fastgen.trees.offsets import annulus
from fastgen.trees.paths import corner_paths
from fastgen.trees.tree import Tree

OFFSETS = annulus(1, 7.3)
SMOOTHINGS = ((), (1,), (1, 1), (2,), (1, 1, 1), (1, 2), (1, 1, 2), (1, 3), (1, 2, 2), (1, 2, 3))

# How often each is drawn.
TREE_MUTATIONS: dict[mutations.Mutation, float] = {
    shapes.move_everywhere: 3,
    shapes.random_ring: 2,
    shapes.move_orbit: 4,
    shapes.add_orbit: 2,
    shapes.drop_orbit: 1,
    shapes.stretch: 1.5,
    shapes.random_shape: 1,
    mutations.move_offset: 1,
    mutations.add_test: 0.3,
    mutations.drop_test: 0.3,
    mutations.mutate_as_published: 0.2,
}

Term = tuple[Tree, int]  # and its weight


def mutate(detector: Detector, random: Random) -> Detector:
    """Return a different detector."""
    while True:
        [mutation] = random.choices(list(MUTATIONS), list(MUTATIONS.values()))
        if (mutant := mutation(detector, random)) != detector:
            return mutant


def change_tree(detector: Detector, random: Random) -> Detector:
    terms = _terms(detector)
    tree, weight = terms[index := random.randrange(len(terms))]
    terms[index] = _mutated(tree, random), weight
    return _with_terms(detector, terms)


def add_tree(detector: Detector, random: Random) -> Detector:
    """Add a new shape, or a relative of a tree that is there."""
    terms = _terms(detector)
    tree, weight = random.choice(terms)
    source = random.choice((*[shapes.random_ring] * 2, shapes.random_shape, shapes.stretch))
    new = source(tree, OFFSETS, random)
    return _with_terms(
        detector, [*terms, (new, _scaled(abs(weight), (1, 1, 0.5, 0.25, -0.5, -0.25), random))]
    )


def drop_tree(detector: Detector, random: Random) -> Detector:
    terms = _terms(detector)
    del terms[random.randrange(len(terms))]
    return _with_terms(detector, terms)


def swap_tree(detector: Detector, random: Random) -> Detector:
    """Drop one and add one, which is the way on when the budget is spent."""
    return add_tree(drop_tree(detector, random), random)


def change_weight(detector: Detector, random: Random) -> Detector:
    terms = _terms(detector)
    tree, weight = terms[index := random.randrange(len(terms))]
    terms[index] = tree, _scaled(weight, (2, 0.5), random)
    return _with_terms(detector, terms)


def change_smoothing(detector: Detector, random: Random) -> Detector:
    image, score = random.choices(SMOOTHINGS, k=2)
    smooth_image, smooth_score = random.choice(
        [(image, detector.smooth_score), (detector.smooth_image, score), (image, score)]
    )
    smoothed = replace(detector, smooth_image=smooth_image, smooth_score=smooth_score)
    return _with_terms(smoothed, _terms(detector))


MUTATIONS: dict[Callable[[Detector, Random], Detector], float] = {
    change_tree: 12,
    add_tree: 3,
    drop_tree: 0.3,
    swap_tree: 1.5,
    change_weight: 0.8,
    change_smoothing: 0.6,
}


def _mutated(tree: Tree, random: Random) -> Tree:
    [mutation] = random.choices(list(TREE_MUTATIONS), list(TREE_MUTATIONS.values()))
    return mutation(tree, OFFSETS, random)


def _scaled(weight: int, factors: tuple[float, ...], random: Random) -> int:
    return int(weight * random.choice(factors)) or weight


def _terms(detector: Detector) -> list[Term]:
    """List the trees, with weights scaled up so that they can be halved."""
    return [(t, MAX_GAIN * w) for t, w in zip(detector.trees, detector.weights, strict=True)]


def _with_terms(detector: Detector, terms: Iterable[Term]) -> Detector:
    """Scale the weights to fill a score's range, so that smoothing rounds little away."""
    terms = sorted((term for term in terms if corner_paths(term[0])), key=lambda term: term[1] < 0)
    gain = sum(weight for _, weight in terms if weight > 0)
    if not gain or len(terms) > MAX_TREES:
        return detector
    plain = len(terms) == 1 and not detector.smooth_score
    divisor = gain if plain else 1 << ((gain - 1) // MAX_GAIN).bit_length()
    trees, weights = zip(*((tree, int(weight / divisor)) for tree, weight in terms), strict=True)
    if not all(0 < abs(weight) <= MAX_GAIN for weight in weights):
        return detector
    return replace(detector, trees=trees, weights=weights, threshold=1, screens=())
