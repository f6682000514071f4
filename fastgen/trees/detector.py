"""A detector as plain data, and its JSON file."""

from dataclasses import dataclass
from typing import Any

from fastgen.files import Document, PathLike, field, read_document, write_document
from fastgen.trees.symmetry import GROUPS
from fastgen.trees.tree import Tree, accepts_flat, decode_tree, encode_tree, reach

KIND, VERSION = "detector", 1

MAX_TREES = 16
MAX_PASSES, MAX_SPACING = 4, 7
MAX_GAIN = 256


@dataclass(frozen=True)
class Detector:
    """The score is the trees' weighted scores on the smoothed image, added up and smoothed.

    A smoothing lists the spacings of its [1 2 1] passes. Weights are powers of two; negative ones
    come last and subtract, stopping at 0. `screens` holds each tree's nested-if form, if learned.
    """

    trees: tuple[Tree, ...]
    weights: tuple[int, ...] = (1,)
    symmetry: str = "full"
    smooth_image: tuple[int, ...] = ()
    smooth_score: tuple[int, ...] = ()
    threshold: int = 20
    origin: str = ""
    screens: tuple[Tree, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= len(self.trees) <= MAX_TREES or len(self.weights) != len(self.trees):
            raise ValueError(f"a detector needs 1 to {MAX_TREES} trees and a weight for each")
        if len(self.screens) not in (0, len(self.trees)):
            raise ValueError("a detector needs a screen for each tree, or none")
        if any(map(accepts_flat, self.trees)):
            raise ValueError("a tree must not call a flat patch a corner")
        if any(w.bit_count() != 1 or w < -MAX_GAIN for w in self.weights) or not (
            1 <= self.gain <= MAX_GAIN
        ):
            raise ValueError(
                f"weights must be powers of two, the positive ones adding up to 1 to {MAX_GAIN}"
            )
        if list(self.weights) != sorted(self.weights, key=lambda weight: weight < 0):
            raise ValueError("trees with negative weights must come last")
        if self.symmetry not in GROUPS:
            raise ValueError(f"the symmetry must be one of {', '.join(GROUPS)}")
        for passes in (self.smooth_image, self.smooth_score):
            if len(passes) > MAX_PASSES or not all(1 <= step <= MAX_SPACING for step in passes):
                raise ValueError(
                    f"a smoothing has up to {MAX_PASSES} spacings, each from 1 to {MAX_SPACING}"
                )
        if not 1 <= self.threshold <= 255 * self.gain:
            raise ValueError(f"the threshold must be from 1 to {255 * self.gain}")

    @property
    def gain(self) -> int:
        """How many times the range of the pixels a score can reach."""
        return sum(weight for weight in self.weights if weight > 0)

    @property
    def border(self) -> int:
        """How many pixels along each edge of an image get no score."""
        return max(map(reach, self.trees))

    @property
    def blended(self) -> bool:
        """Whether a score is more than one tree's own, so that small scores count too."""
        return self.weights != (1,) or bool(self.smooth_score)

    def encode(self) -> Document:
        return {
            "origin": self.origin,
            "threshold": self.threshold,
            "symmetry": self.symmetry,
            "smooth_image": list(self.smooth_image),
            "smooth_score": list(self.smooth_score),
            "weights": list(self.weights),
            "trees": [encode_tree(tree) for tree in self.trees],
            "screens": [encode_tree(tree) for tree in self.screens],
        }

    @classmethod
    def decode(cls, document: Any) -> "Detector":
        return cls(
            trees=tuple(map(decode_tree, _items(document, "trees", list))),
            weights=_items(document, "weights", int),
            symmetry=field(document, "symmetry", str),
            smooth_image=_items(document, "smooth_image", int),
            smooth_score=_items(document, "smooth_score", int),
            threshold=field(document, "threshold", int),
            origin=field(document, "origin", str),
            screens=tuple(map(decode_tree, _items(document, "screens", list))),
        )

    def save(self, path: PathLike) -> None:
        write_document(path, KIND, VERSION, self.encode())

    @classmethod
    def read(cls, path: PathLike) -> "Detector":
        return read_document(path, KIND, VERSION, cls.decode)


def _items(document: Any, name: str, kind: type) -> tuple[Any, ...]:
    return tuple(field({name: item}, name, kind) for item in field(document, name, list))
