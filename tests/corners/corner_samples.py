"""Seeded images and detectors for the tests."""

from random import Random

import numpy as np
from scipy import ndimage

from fastgen.trees.detector import Detector
from fastgen.trees.offsets import annulus
from fastgen.trees.tree import Node, accepts_flat


def texture(height, width, seed=0, dtype=np.uint8):
    """Blotches that saturate at both ends, with noise on top."""
    random = np.random.default_rng(seed)
    blotches = ndimage.gaussian_filter(random.normal(0, 3, (height, width)), 1.5)
    levels = 0.5 + 0.6 * blotches + random.normal(0, 0.03, (height, width))
    return np.rint(levels.clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


def wild_tree(seed, levels=4, radius=4):
    """A tree with no constraint on its leaves, which may ask one question twice."""
    random = Random(seed)
    offsets = random.sample(annulus(1, radius), 7)

    def grow(left):
        if not left or (left < levels - 1 and random.random() < 0.3):
            return random.random() < 0.3
        return Node(random.choice(offsets), tuple(grow(left - 1) for _ in range(3)))

    while accepts_flat(tree := grow(levels)):
        pass
    return tree


def wild_detector(seed):
    """In turn: a plain tree, a smoothed one, and a blend."""
    symmetry = ("full", "geometric", "full", "none")[seed % 4]
    trees = tuple(wild_tree(seed + 100 * n, 3, radius=2 + 2 * n) for n in range(3))
    return [
        Detector((wild_tree(seed),), symmetry=symmetry),
        Detector(trees[1:2], symmetry=symmetry, smooth_image=(1, 3)),
        Detector(
            trees, (128, 64, -16), symmetry, smooth_image=(2,), smooth_score=(1, 7), threshold=900
        ),
    ][seed % 3]
