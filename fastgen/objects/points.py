"""Objects in one image: as someone labelled them, and as a model found them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_RADIUS, MAX_RADIUS = 1, 500


@dataclass(frozen=True, eq=False)
class Labels:
    """Centres as x, y, with (0, 0) in the middle of the top left pixel. A point's size is 0, 0."""

    xy: NDArray[np.float64]
    size: NDArray[np.float64]
    file: str = ""  # where each was read from, for messages
    rows: NDArray[np.intp] | None = None

    def __len__(self) -> int:
        return len(self.xy)

    def where(self, index: int) -> str:
        return f"point {index}" if self.rows is None else f"{self.file}, row {self.rows[index]}"


@dataclass(frozen=True, eq=False)
class Found:
    """Detections as x, y, strongest first."""

    xy: NDArray[np.float64]
    score: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.xy)

    def at_least(self, cutoff: float) -> "Found":
        kept = self.score >= cutoff
        return Found(self.xy[kept], self.score[kept])


def strongest_first(rows: NDArray[np.float64]) -> Found:
    """Sort rows of x, y, score."""
    rows = rows[np.argsort(-rows[:, 2], kind="stable")]
    return Found(rows[:, :2], rows[:, 2])


def as_labels(points: "Labels | ArrayLike") -> Labels:
    """Take rows of x, y for points, or of x, y, width, height for boxes around those centres."""
    if isinstance(points, Labels):
        return points
    rows = np.array(points, float)
    if rows.size == 0:
        rows = rows.reshape(0, 2)
    if rows.ndim != 2 or rows.shape[1] not in (2, 4) or not np.isfinite(rows).all():
        raise ValueError(
            "give each image's labels as rows of finite x, y or of x, y, width, height, "
            f"not an array of shape {rows.shape}"
        )
    return Labels(rows[:, :2], rows[:, 2:] if rows.shape[1] == 4 else np.zeros_like(rows))


def check_radius(radius: float) -> float:
    if not MIN_RADIUS <= radius <= MAX_RADIUS:
        raise ValueError(
            f"the radius is in pixels, from {MIN_RADIUS} to {MAX_RADIUS}, and cannot be {radius}"
        )
    return float(radius)
