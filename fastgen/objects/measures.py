"""Identification, tracking and counting: three answers to "is this detection right?"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastgen.objects.points import Found, Labels, as_labels, check_radius

MEASURES = ("identification", "tracking", "counting")
WINDOW = 3  # counting's reach, in object radii
RIGHT, WRONG, IGNORED = 1, 0, -1


@dataclass(frozen=True, eq=False)
class Score:
    """A precision-recall curve over all images, with one entry for each distinct score."""

    measure: str
    objects: int
    cutoffs: NDArray[np.float64]  # falling
    right: NDArray[np.intp]  # how many detections at or above each cut-off
    wrong: NDArray[np.intp]

    @property
    def precision(self) -> NDArray[np.float64]:
        return self.right / (self.right + self.wrong)

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.right / max(self.objects, 1)

    @property
    def average_precision(self) -> float:
        """Pooled over the images, and not interpolated."""
        return float(self.precision @ np.diff(self.recall, prepend=0))

    def best_cutoff(self, floor: float) -> float:
        """Where the count is right, for counting, and otherwise where F1 is greatest.

        No detection can score below `floor`.
        """
        if not len(self.cutoffs):
            return floor
        found = self.right + self.wrong
        if self.measure == "counting":
            best = np.argmin(np.abs(found - self.objects))
        else:
            best = np.argmax(self.right / (found + self.objects))
        # Half way to the next score, so that objects a little weaker than these still pass.
        return float(np.append(self.cutoffs, floor)[best : best + 2].mean())

    def summary(self, cutoff: float = -np.inf) -> dict[str, float]:
        """Average precision over every detection, and the rest for those that reach `cutoff`."""
        kept = self.cutoffs >= cutoff
        right, wrong = (int(count[kept].max(initial=0)) for count in (self.right, self.wrong))
        return {
            "average_precision": self.average_precision,
            "precision": right / max(right + wrong, 1),
            "recall": right / max(self.objects, 1),
            "f1": 2 * right / max(right + wrong + self.objects, 1),
            "found": right + wrong,
            "objects": self.objects,
        }


def score(
    found: Sequence[Found],
    labels: Sequence[Labels | ArrayLike],
    radius: float,
    measure: str = "tracking",
    window: float | None = None,
) -> Score:
    """Score each image's detections against its labels. `window` is counting's reach in pixels."""
    _reach(radius, measure, window)
    if len(found) != len(labels):
        raise ValueError(f"there are detections for {len(found)} images, labels for {len(labels)}")
    truths = [as_labels(points) for points in labels]
    verdicts = np.concatenate(
        [[], *(judge(*pair, radius, measure, window) for pair in zip(found, truths, strict=True))]
    )
    scores = np.concatenate([[], *(detections.score for detections in found)])
    counted = verdicts != IGNORED
    negated, place = np.unique(-scores[counted], return_inverse=True)
    right, wrong = (
        np.bincount(place[verdicts[counted] == verdict], minlength=len(negated)).cumsum()
        for verdict in (RIGHT, WRONG)
    )
    return Score(measure, sum(map(len, truths)), -negated, right, wrong)


def judge(
    found: Found, labels: Labels, radius: float, measure: str, window: float | None = None
) -> NDArray[np.int8]:
    """In order of score, each detection claims the nearest free object that it reaches."""
    identifying = measure == "identification"
    pairs = _pairs(found, labels, _reach(radius, measure, window), boxes=identifying)
    verdicts = np.full(len(found), WRONG, np.int8)
    if identifying:
        verdicts[pairs[:, 0]] = IGNORED
    claimants: set[int] = set()
    claimed: set[int] = set()
    for detection, label in pairs.tolist():
        if detection not in claimants and label not in claimed:
            claimants.add(detection)
            claimed.add(label)
    verdicts[list(claimants)] = RIGHT
    return verdicts


def check_measure(measure: str) -> str:
    if measure not in MEASURES:
        raise ValueError(f"there is no measure {measure!r}; use {', '.join(MEASURES)}")
    return measure


def _reach(radius: float, measure: str, window: float | None) -> float:
    check_radius(radius)
    if window is not None and not 0 < window < np.inf:
        raise ValueError(f"the window is a radius in pixels, and cannot be {window}")
    return (window or WINDOW * radius) if check_measure(measure) == "counting" else radius


def _pairs(found: Found, labels: Labels, reach: float, boxes: bool) -> NDArray[np.intp]:
    """Rows of detection, object within reach: by falling score, and then by distance."""
    from scipy.spatial import KDTree  # detecting must start without SciPy

    half = labels.size / 2 * boxes
    boxed = half.sum(axis=1) > 0
    reaches = np.where(boxed, np.hypot(*half.T) + 1e-6, reach)
    near = KDTree(found.xy).query_ball_point(labels.xy, reaches)
    label = np.repeat(np.arange(len(labels)), [len(detections) for detections in near])
    detection = np.concatenate([[], *near]).astype(np.intp)
    apart = np.abs(found.xy[detection] - labels.xy[label])
    order = np.lexsort((np.hypot(*apart.T), detection, -found.score[detection]))
    inside = ~boxed[label] | (apart <= half[label]).all(axis=1)
    kept = order[inside[order]]
    return np.column_stack([detection[kept], label[kept]])
