"""Read labels and detections from CSV, and pair them with their images."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from fastgen.files import PathLike
from fastgen.images.files import SUFFIXES
from fastgen.objects.points import Found, Labels, as_labels, strongest_first
from fastgen.tables import Table, read_table

CORNERS = ("xmin", "ymin", "xmax", "ymax")
LAYOUTS = (CORNERS, ("left", "top", "width", "height"), ("x", "y", "width", "height"), ("x", "y"))
ALIASES = {
    "image": ("filename", "file", "image name", "image file", "image path", "img", "path", "photo"),
    "x": ("cx", "x centre", "x center", "centre x", "center x", "xm", "column", "col"),
    "y": ("cy", "y centre", "y center", "centre y", "center y", "ym", "row"),
    "width": ("w",),
    "height": ("h",),
    "xmin": ("x1",),
    "ymin": ("y1",),
    "xmax": ("x2",),
    "ymax": ("y2",),
    "score": ("confidence",),
}


def image_names(paths: Sequence[Path]) -> list[str]:
    """What a CSV calls each image: its file name, or its path where two share a name."""
    uses = Counter(path.name for path in paths)
    return [path.name if uses[path.name] == 1 else path.as_posix() for path in paths]


def read_labels(path: PathLike, images: Sequence[str] | None = None) -> dict[str, Labels]:
    """The labels of each of `images`, or by default of each image that the file names."""
    table = read_table(path, *LAYOUTS, optional=["image"], aliases=ALIASES)
    layout = next(layout for layout in LAYOUTS if set(layout) <= table.columns.keys())
    groups = _rows_by_image(table, images)
    # A row with a name and no place says that the image has no objects.
    filled = [row for row in range(len(table)) if any(table.columns[c][row] for c in layout)]
    for name in {"width", "height"} & set(layout):
        table.columns[name] = [cell or "0" for cell in table.columns[name]]
    numbers = np.full((len(table), 4), np.nan)
    numbers[filled] = 0
    numbers[filled, : len(layout)] = table.select(filled).numbers(*layout)

    xy, size = numbers[:, :2], numbers[:, 2:]
    if layout[0] == "x" and len(filled) > 3 and (xy < size)[filled].all():
        size = size * 0  # every point lies within its "box", so these are the images' sizes
    if layout == CORNERS:
        xy, size = (xy + size) / 2, np.abs(size - xy)
    elif "left" in layout:
        xy = xy + size / 2
    for row in np.flatnonzero((size < 0).any(axis=1))[:1]:
        raise ValueError(f"{table.where(row)}: a box cannot have a negative size")
    if len(filled) > 3 and np.abs(xy[filled]).max() <= 1:
        raise ValueError(f"{path}: no place is above 1; give pixels, not fractions of the image")
    kept = {
        name: [row for row in rows if not np.isnan(xy[row, 0])] for name, rows in groups.items()
    }
    return {
        name: Labels(xy[rows], size[rows], [table.where(row) for row in rows])
        for name, rows in kept.items()
    }


def read_found(path: PathLike) -> dict[str, Found]:
    """What `fastgen objects detect` wrote, by image. Without scores, all detections tie."""
    table = read_table(path, ("x", "y"), optional=["image", "score"], aliases=ALIASES)
    names = [name for name in ("x", "y", "score") if name in table.columns]
    numbers = np.ones((len(table), 3))
    numbers[:, : len(names)] = table.numbers(*names)
    return {name: strongest_first(numbers[rows]) for name, rows in _rows_by_image(table).items()}


def pair_up(
    found: dict[str, Found], labels: dict[str, Labels], images: Sequence[str] | None = None
) -> dict[str, tuple[Found, Labels]]:
    """Detections and labels for each of `images`, or by default for all that either names."""
    if images is None:
        searched = ImageIndex(found)
        unsearched = [name for name in labels if searched.find(name) is None]
        if found and labels and len(unsearched) == len(labels):
            raise ValueError(
                f"the detections are for images such as {next(iter(found))!r} and the labels for "
                f"others, such as {unsearched[0]!r}; name the images alike"
            )
        images = [*found, *unsearched]
    index = ImageIndex(images)
    detections = {name: [np.empty((0, 3))] for name in images}
    truths = {name: [np.empty((0, 4))] for name in images}
    for name, points in found.items():
        if (image := index.find(name)) is not None:
            detections[image].append(np.column_stack([points.xy, points.score]))
    for name, truth in labels.items():
        if (image := index.find(name)) is not None:
            truths[image].append(np.hstack([truth.xy, truth.size]))
    return {
        name: (strongest_first(np.vstack(detections[name])), as_labels(np.vstack(truths[name])))
        for name in images
    }


class ImageIndex:
    """Finds the image that a name means, whatever its case, folder or missing suffix."""

    def __init__(self, images: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for image in dict.fromkeys(images):
            self._by_stem[_parts(image)[1]].append(image)

    def find(self, name: str) -> str | None:
        suffix, stem, *folders = _parts(name)
        if not stem and len(self._by_stem) == 1:  # no image column, and only one image
            stem = next(iter(self._by_stem))
        fits = {}
        for image in self._by_stem.get(stem, ()) or self._by_stem.get("", ()):
            its_suffix, _, *its_folders = _parts(image)
            if suffix == its_suffix or not (suffix and its_suffix):
                shared = [a == b for a, b in zip(folders, its_folders, strict=False)]
                fits[image] = (image == name, [*shared, False].index(False))
        best = [image for image in fits if fits[image] == max(fits.values())]
        if len(best) > 1:
            raise ValueError(f"{name!r} could be {best[0]} or {best[1]}; write more of its path")
        return best[0] if best else None


def _parts(name: str) -> list[str]:
    """The suffix, the stem, and then the folders from the inside out."""
    path = PurePosixPath(unicodedata.normalize("NFKC", name).casefold().replace("\\", "/"))
    suffix = path.suffix if path.suffix in SUFFIXES else ""
    return [suffix, path.name.removesuffix(suffix), *reversed(path.parts[:-1])]


def _rows_by_image(table: Table, images: Sequence[str] | None = None) -> dict[str, list[int]]:
    named: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(table.columns.get("image", [""] * len(table))):
        if not name and "image" in table.columns:
            raise ValueError(f"{table.where(row)}: the image's name is missing")
        # A quote in front of = + - or @ is what keeps a spreadsheet from seeing a formula.
        named[name[1:] if name.startswith(("'=", "'+", "'-", "'@")) else name].append(row)
    if images is None:
        return named
    if "" in named and len(images) > 1:
        raise ValueError(f'{table.path} needs a column "image", as there are several images')
    index = ImageIndex(images)
    groups: dict[str, list[int]] = {image: [] for image in images}
    for name, rows in named.items():
        if (image := index.find(name)) is None:
            raise ValueError(
                f"{table.where(rows[0])}: {name!r} is not among the images; "
                "add the image or remove its rows"
            )
        groups[image] += rows
    return groups
