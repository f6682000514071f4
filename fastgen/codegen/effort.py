"""What a detector costs to run, as a count that a search can budget."""

from functools import lru_cache

from fastgen.codegen.simplify import margin_circuit, simplest_paths
from fastgen.trees.detector import Detector
from fastgen.trees.tree import Tree

_PASS = 12  # six loads, four means and two stores
_BLEND = 8  # store a tree's scores, then load, shift and add two wider vectors


def operations(detector: Detector) -> int:
    """Count the vector instructions, loads included, for a vector of pixels with no early exit."""
    trees = sum(_tree_operations(tree, detector.symmetry) for tree in detector.trees)
    passes = len(detector.smooth_image) + 2 * len(detector.smooth_score)  # scores are twice as wide
    return trees + _PASS * passes + _BLEND * len(detector.trees) * detector.blended


@lru_cache(maxsize=256)
def _tree_operations(tree: Tree, symmetry: str) -> int:
    circuit = margin_circuit(simplest_paths(tree, symmetry))
    return len(circuit.steps) + 2 * circuit.counts()["gate"]
