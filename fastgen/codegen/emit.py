"""The driver: from a detector to one .c and one .h."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastgen.codegen.circuit import Circuit
from fastgen.codegen.render import check_prefix, render
from fastgen.codegen.schedule import schedule
from fastgen.codegen.simplify import MAX_TESTS, bound_circuit, margin_circuit, simplest_paths
from fastgen.codegen.targets import TARGETS, Target
from fastgen.trees.detector import Detector
from fastgen.trees.screens import is_safe, learn_screen
from fastgen.trees.tree import Tree

STYLES = ("vector", "nested-if")

# Past this many tests, copies share too little to be worth the compiler's time.
_MOST_UNROLLED = 3000
_WITHOUT_TURNS = {"full": "inversion", "geometric": "none"}


@dataclass(frozen=True)
class Scorer:
    """One tree, ready for the templates. It has at most one of the two ways to exit early."""

    margin: Circuit
    turns: int  # how many turns and reflections of the circuit to loop over
    bound: Circuit | None = None
    screen: Tree | None = None


def emit(
    detector: Detector,
    prefix: str,
    style: str = "vector",
    targets: Sequence[Target] = TARGETS,
    depths: Sequence[int] = (8, 16),
) -> dict[str, str]:
    """Return the text of each file by name: the same bytes on every machine."""
    if style not in STYLES:
        raise ValueError(f"the style must be one of {', '.join(STYLES)}, not {style!r}")
    context = {
        "P": check_prefix(prefix),
        "detector": detector,
        "blended": detector.blended,
        "plan": plan(detector),
        "scorers": [_scorer(detector, index, style) for index in range(len(detector.trees))],
        "style": style,
        "targets": targets if style == "vector" else TARGETS[-1:],
        "depths": depths,
    }
    return {f"{prefix}.{end}": render(f"images/detector.{end}.j2", **context) for end in "ch"}


def plan(detector: Detector) -> dict[str, Any]:
    """Return all but the trees, as the fields of the pipeline's `plan` structure."""
    return {
        "border": detector.border,
        "image_passes": len(detector.smooth_image),
        "image_spacing": detector.smooth_image,
        "image_reach": sum(detector.smooth_image),
        "score_passes": len(detector.smooth_score),
        "score_spacing": detector.smooth_score,
        "score_reach": sum(detector.smooth_score),
        "trees": len(detector.trees),
        "adding": sum(weight > 0 for weight in detector.weights),
        "shift": [weight.bit_length() - 1 for weight in detector.weights],
    }


def _scorer(detector: Detector, index: int, style: str) -> Scorer:
    tree, symmetry = detector.trees[index], detector.symmetry
    paths = simplest_paths(tree, symmetry, MAX_TESTS // len(detector.trees))
    looped = symmetry in _WITHOUT_TURNS and sum(map(len, paths)) > _MOST_UNROLLED
    margin = margin_circuit(simplest_paths(tree, _WITHOUT_TURNS[symmetry]) if looped else paths)
    scorer = Scorer(schedule(margin), turns=8 if looped else 1)
    if style == "nested-if":
        screen = detector.screens[index] if detector.screens else learn_screen(paths)
        if not is_safe(screen, paths):
            raise ValueError('a screen does not fit its tree; empty "screens" after editing a tree')
        return replace(scorer, screen=screen)
    bound = bound_circuit(paths)
    # A blend needs even the smallest scores, which leaves nothing to skip.
    pays = not detector.blended and 3 * bound.operations < margin.operations
    return replace(scorer, bound=bound) if pays else scorer
