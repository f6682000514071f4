"""Identification, tracking and counting: three answers to "is this detection right?"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastgen.objects.matching import IGNORED, RIGHT, WRONG, judge
from fastgen.objects.names import pair_up
from fastgen.objects.points import Found, Labels, as_labels, check_radius

MEASURES = ("identification", "tracking", "counting")
WINDOW = 3  # counting's reach, in object radii
HEADINGS = ("average precision", "precision", "recall", "F1", "found", "objects")  # of a summary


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
    found: Sequence[Found] | Mapping[str, Found],
    labels: Sequence[Labels | ArrayLike] | Mapping[str, Labels],
    radius: float,
    measure: str = "tracking",
    window: float | None = None,
) -> Score:
    """Score each image's detections against its labels, both in order or both by image name.

    `window` is counting's reach in pixels.
    """
    if isinstance(found, Mapping) and isinstance(labels, Mapping):
        pairs = list(pair_up(found, labels).values())
    elif isinstance(found, Mapping) or isinstance(labels, Mapping):
        raise TypeError("give detections and labels both as lists, or both by image name")
    elif len(found) != len(labels):
        raise ValueError(f"there are detections for {len(found)} images, labels for {len(labels)}")
    else:
        pairs = list(zip(found, map(as_labels, labels), strict=True))
    verdicts = verdicts_on(pairs, radius, measure, window)
    scores = np.concatenate([[], *(detections.score for detections, _ in pairs)])
    counted = verdicts != IGNORED
    negated, place = np.unique(-scores[counted], return_inverse=True)
    right, wrong = (
        np.bincount(place[verdicts[counted] == verdict], minlength=len(negated)).cumsum()
        for verdict in (RIGHT, WRONG)
    )
    return Score(measure, sum(len(truth) for _, truth in pairs), -negated, right, wrong)


def verdicts_on(
    images: Sequence[tuple[Found, Labels]], radius: float, measure: str, window: float | None
) -> NDArray[np.int8]:
    return judge(images, reach_of(measure, radius, window), measure == "identification")


def check_measure(measure: str) -> str:
    if measure not in MEASURES:
        raise ValueError(f"there is no measure {measure!r}; use {', '.join(MEASURES)}")
    return measure


def reach_of(measure: str, radius: float, window: float | None) -> float:
    check_radius(radius)
    if window is not None and not 0 < window < np.inf:
        raise ValueError(f"the window is a radius in pixels, and cannot be {window}")
    return (window or WINDOW * radius) if check_measure(measure) == "counting" else radius
