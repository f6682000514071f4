"""What an event detector is, as plain data, and its JSON file."""

from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from fastgen import files
from fastgen.events.forest import ForestTree, decode_forest
from fastgen.trees.tree import Tree, accepts_flat, decode_tree, encode_tree, size

KIND, _VERSION = "event detector", 1
MAX_TREES, MAX_TREE_SIZE = 8, 5000
MAX_TRAIL_US = 10**9


class Method(NamedTuple):
    surfaces: tuple[str, ...]
    units: tuple[str, ...]


METHODS = {
    "trees": Method(("latest",), ("microseconds", "support")),
    "arcstar": Method(("latest",), ("none",)),
    "evharris": Method(("arrival",), ("Harris score",)),
    "forest": Method(("speed_invariant", "latest"), ("probability",)),
}
# The greatest threshold in each unit, and with it the type of a threshold.
UNITS: dict[str, float] = {
    "microseconds": 100_000,
    "support": 255,
    "none": 0,
    "Harris score": 1e6,
    "probability": 1.0,
}


@dataclass(frozen=True)
class Design:
    """With the method "trees", all trees must accept. `trail_us` is 0 for no trail filter."""

    name: str
    method: str
    surface: str
    threshold: float
    unit: str
    trail_us: int = 0
    trees: tuple[Tree, ...] = ()
    symmetry: str = "geometric"
    forest: tuple[ForestTree, ...] = ()
    origin: dict[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        _check_choice("method", self.method, tuple(METHODS))
        _check_choice("surface", self.surface, METHODS[self.method].surfaces)
        _check_choice("unit", self.unit, METHODS[self.method].units)
        _check_choice("symmetry", self.symmetry, ("none", "geometric"))
        object.__setattr__(self, "threshold", self.check_threshold(self.threshold))
        if not 0 <= self.trail_us <= MAX_TRAIL_US:
            raise ValueError(f"trail_us must be from 0 to {MAX_TRAIL_US}")
        if self.method == "trees" and not 1 <= len(self.trees) <= MAX_TREES:
            raise ValueError(f"an event detector has 1 to {MAX_TREES} trees")
        if sum(map(size, self.trees)) > MAX_TREE_SIZE:
            raise ValueError(f"the trees may have {MAX_TREE_SIZE} nodes and leaves in all")
        if any(map(accepts_flat, self.trees)):
            raise ValueError("a tree accepts a flat patch, and so would accept every event")

    def check_threshold(self, threshold: float) -> float:
        """Return the threshold in the type that its unit has."""
        greatest = UNITS[self.unit]
        if not 0 <= threshold <= greatest or type(greatest)(threshold) != threshold:
            kind = "a whole number" if isinstance(greatest, int) else "a number"
            raise ValueError(
                f"the threshold of {self.name} (unit: {self.unit}) must be {kind} "
                f"from 0 to {greatest}, not {threshold}"
            )
        return type(greatest)(threshold)

    def save(self, path: files.PathLike) -> None:
        names = ("name", "method", "surface", "threshold", "unit", "trail_us", "origin")
        fields = {name: getattr(self, name) for name in names}
        if self.trees:
            fields |= {"symmetry": self.symmetry, "trees": list(map(encode_tree, self.trees))}
        if self.forest:
            fields["forest"] = self.forest
        files.write_document(path, KIND, _VERSION, fields)


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f'"{name}" must be {" or ".join(choices)} here, not {value!r:.40}')


def _folder() -> Path:
    return Path(str(resources.files("fastgen.generated"))) / "events"


def shipped() -> list[str]:
    return sorted(path.stem for path in _folder().glob("*.json"))


def is_design(name_or_path: files.PathLike) -> bool:
    """Say whether this names an event detector, and not one for images."""
    return name_or_path in shipped() or (
        Path(name_or_path).is_file() and files.document_kind(name_or_path) == KIND
    )


def load_design(name_or_path: files.PathLike) -> Design:
    path = _folder() / f"{name_or_path}.json" if name_or_path in shipped() else name_or_path
    return files.read_document(path, KIND, _VERSION, _parse)


def _parse(document: files.Document) -> Design:
    method = files.field(document, "method", str)
    parts: dict[str, Any] = {}
    if method == "trees":
        trees = files.field(document, "trees", list)
        if not all(isinstance(tree, list) for tree in trees):
            raise ValueError('each of "trees" must be a list')
        parts["trees"] = tuple(map(decode_tree, trees))
        parts["symmetry"] = files.field(document, "symmetry", str)
    if method == "forest":
        parts["forest"] = decode_forest(files.field(document, "forest", list))
    return Design(
        name=files.field(document, "name", str),
        method=method,
        surface=files.field(document, "surface", str),
        threshold=files.field(document, "threshold", float),
        unit=files.field(document, "unit", str),
        trail_us=files.field(document, "trail_us", int),
        origin=files.field(document, "origin", dict),
        **parts,
    )
