"""The event search's cost: how well a detector's corners repeat through time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from fastgen.codegen.effort import operations
from fastgen.events.geometry import Floats, transform
from fastgen.events.recording import join
from fastgen.events.scene import Scene
from fastgen.events.surfaces import Decaying
from fastgen.images.evaluator import Evaluator
from fastgen.images.steady import Candidate
from fastgen.trees.detector import Detector

LOOKS_US = (0, 25_000, 60_000, 100_000)  # when a burst looks at the surface
_WARM_UP_US = 150_000  # the surface needs some motion before it shows the scene
_LIVELY_US = 6000
_TOLERANCE = 2.0  # pixels of drift at which a corner earns 1/e
_RIVALS = 8  # pixels within which only the strongest corner wins, as in the generated C
_SAMPLING_ERROR = 0.025
_CONSIDERED = 3  # times the average number of corners, in any one look
_PURITY = 2  # the weight of the share against the count: one sliding corner spoils a fit
_EDGE = 8  # pixels
_NEAR = np.hypot(*np.mgrid[-2:3, -2:3]) <= 2.3


@dataclass(frozen=True)
class Burst:
    """A few looks at the decaying surface, over 100 ms."""

    images: list[NDArray[np.uint8]]
    lively: NDArray[np.bool_]  # by look, y and x: whether an event comes near there soon
    to_first: Floats  # for each look, the homography to the first look's pixels


def bursts(scene: Scene, every_us: int) -> Iterator[Burst]:
    if scene.homographies is None:
        raise ValueError(f"{scene.name} has no homographies.txt; `events simulate` writes one")
    size = scene.recording.width, scene.recording.height
    events = join(list(scene.recording))
    t = np.maximum.accumulate(events["t"])
    first, last = scene.homographies.t[[0, -1]].clip(*t[[0, -1]]) if len(t) else (0, 0)
    starts = np.arange(first + _WARM_UP_US, last - LOOKS_US[-1] - _LIVELY_US, every_us)
    times = starts[:, None] + LOOKS_US
    surface, done, looks = Decaying(*size), 0, {}
    for time in np.unique(times):
        now, soon = np.searchsorted(t, [time, time + _LIVELY_US])
        surface.update(events[done:now])
        fired, done = np.zeros(size[::-1], bool), int(now)
        fired[events["y"][now:soon], events["x"][now:soon]] = True
        looks[time] = surface.values, binary_dilation(fired, _NEAR)
    for row in times:
        images, lively = zip(*(looks[time] for time in row), strict=True)
        views = scene.homographies.at(row).reshape(-1, 3, 3)
        yield Burst(list(images), np.stack(lively), views[0] @ np.linalg.inv(views))


@dataclass
class Repeatability:
    """How many corners stay on one point of the poster for 100 ms, and what share of all that is.

    One threshold serves all scenes, and lets through `corners` a look on average. A corner counts
    only while events come near it, since a track lives on events.
    """

    scenes: Sequence[Sequence[Burst]]
    corners: int

    def __reduce__(self) -> tuple[Any, ...]:
        return Repeatability, (self.scenes, self.corners)

    def __post_init__(self) -> None:
        self._bursts = [burst for scene in self.scenes for burst in scene]
        self._counts = np.array([len(scene) for scene in self.scenes])
        self._to_first = np.array([burst.to_first for burst in self._bursts])[:, :, None]
        self._sizes = np.array([burst.lively.shape[:0:-1] for burst in self._bursts])[:, None]
        frames = [image for burst in self._bursts for image in burst.images]
        options = {"max_corners": _CONSIDERED * self.corners, "subpixel": 1}
        self._evaluator = Evaluator(frames, [options] * len(frames))

    def cost(self, detector: Detector) -> float:
        corners, repeated = self.repeats(detector)
        # One corner a burst is added to each count, so that an empty scene costs a finite amount.
        count = (repeated + self._counts) / (self._counts * (self.corners + 1))
        share = (repeated + self._counts / 4) / (corners + self._counts)
        return -float(np.mean(np.log(count) + _PURITY * np.log(share))) / (1 + _PURITY)

    def repeats(self, detector: Detector) -> tuple[NDArray[Any], NDArray[Any]]:
        """Count the corners of each scene, and credit each by its farthest drift."""
        xy, score, lively = self._detect(detector)
        places = transform(self._to_first, xy).astype(np.float32).view(np.complex64)[..., 0]
        first = places[:, 0]
        beaten = np.tril(abs(first[:, :, None] - first[:, None]) < _RIVALS, -1).any(axis=2)
        at_end = transform(np.linalg.inv(self._to_first[:, -1]), xy[:, 0])
        stays = ((at_end > _EDGE) & (at_end < self._sizes - _EDGE)).all(axis=2)
        burst, corner = np.nonzero(lively[:, 0] & stays & ~beaten)
        # Ties are broken at random, so that no scene gains from coming first.
        strength = score[burst, 0, corner] + np.random.default_rng(0).random(len(burst))
        kept = np.argsort(-strength)[: self.corners * len(self._bursts)]
        burst, corner = burst[kept], corner[kept]
        later = np.where(lively, places, np.inf)[burst, 1:]
        drift = np.abs(later - first[burst, corner, None, None]).min(axis=2).max(axis=1)
        scene = np.repeat(np.arange(len(self.scenes)), self._counts)[burst]
        credit = np.exp(-((drift / _TOLERANCE) ** 2))
        return np.bincount(scene, None, len(self.scenes)), np.bincount(
            scene, credit, len(self.scenes)
        )

    def _detect(self, detector: Detector) -> tuple[Floats, NDArray[Any], NDArray[np.bool_]]:
        """Positions, scores and liveliness by burst, look and corner; strongest first."""
        shape = len(self._bursts), len(LOOKS_US), _CONSIDERED * self.corners
        xy, score, lively = np.zeros((*shape, 2)), np.zeros(shape), np.zeros(shape, bool)
        self._evaluator.choose(detector)
        for frame, (burst, look) in enumerate(np.ndindex(shape[:2])):
            found = self._evaluator.detect(frame)
            xy[burst, look, : len(found)], score[burst, look, : len(found)] = found.xy, found.score
        xy = 2 * xy + 0.5
        x, y = np.moveaxis(xy + 0.5, -1, 0).astype(int)
        for number, data in enumerate(self._bursts):
            lively[number] = data.lively[np.arange(len(LOOKS_US))[:, None], y[number], x[number]]
        return xy, score, lively & (score > 0)


class Cost:
    """Repeatability within a budget of operations. A sample of the data rejects most mutants."""

    def __init__(self, measure: Repeatability, budget: int) -> None:
        self._measure, self._budget = measure, budget
        sample = Repeatability([scene[::4] for scene in measure.scenes], measure.corners)
        self._on_sample, self._on_all = (lru_cache(64)(part.cost) for part in (sample, measure))

    def __reduce__(self) -> tuple[Any, ...]:
        return Cost, (self._measure, self._budget)

    def __call__(self, candidate: Candidate, ceiling: float = math.inf) -> float:
        detector, parent = candidate
        excess = max(0, operations(detector) / self._budget - 1)
        if parent:
            allowed = ceiling - excess - self._on_all(parent) + _SAMPLING_ERROR
            if allowed < 0 or self._on_sample(detector) - self._on_sample(parent) > allowed:
                return math.inf
        return excess + self._on_all(detector)
