"""The operators that features are made of. Each is a few steps of the compiled kernels.

Sizes count values of the grid that the operand lies on, and angles are degrees, clockwise from
the x axis. Results saturate at -1 and 1.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastgen.objects.steps import CHANNEL, ONE, Feature, Tap

CONTRAST = 4  # the absolute weights of a filter that answers to differences add up to this
PERCENTILE_TAPS = 13
LAWS = {
    "L": (1, 4, 6, 4, 1),
    "E": (-1, -2, 0, 2, 1),
    "S": (-1, 0, 2, 0, -1),
    "W": (-1, 2, 0, -2, 1),
    "R": (1, -4, 6, -4, 1),
}
HAAR = {
    "edge": [[1, -1]],
    "line": [[-1, 2, -1]],
    "checker": [[1, -1], [-1, 1]],
    "spot": [[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]],
}


class Ellipse(NamedTuple):
    """A structuring element, by its semi-axes."""

    along: float
    across: float
    angle: float = 0

    def __str__(self) -> str:
        return f"ellipse({self.along:.2g}, {self.across:.2g}, {self.angle:.0f})"

    def offsets(self) -> list[tuple[int, int]]:
        x, y = _grid(math.floor(max(self.along, self.across)))
        u, v = _turn(x, y, self.angle)
        inside = (u / self.along) ** 2 + (v / self.across) ** 2 <= 1 + 1e-9
        return list(
            zip(x[inside].astype(int).tolist(), y[inside].astype(int).tolist(), strict=True)
        )


def named(text: str, feature: Feature) -> Feature:
    """The same feature, printed another way."""
    return replace(feature, text=text)


def channel(number: int, name: str) -> Feature:
    return Feature(name, CHANNEL, (), number)


def pool(x: Feature) -> Feature:
    """Go from the fine grid to cells, by the mean."""
    return Feature(f"pool({x})", "POOL", (Tap(x),))


def weighted_sum(text: str, terms: Iterable[tuple[Feature, int, int, float]]) -> Feature:
    """Add up (feature, dx, dy, weight). Only the total saturates, never a part of it."""
    terms = [term for term in terms if abs(term[3]) > 1e-6]
    if not terms:
        raise ValueError(f"every weight of {text} is zero")
    doublings = max(0, math.ceil(math.log2(sum(abs(term[3]) for term in terms)) - 1e-6))
    taps = (Tap(x, dx, dy, _fraction(weight / 2**doublings)) for x, dx, dy, weight in terms)
    return Feature(text, "SUM", tuple(taps), doublings)


def correlate(text: str, x: Feature, weights: ArrayLike) -> Feature:
    """Any linear filter, centred on weights[rows // 2, columns // 2]. Low rank makes it faster."""
    mask = np.atleast_2d(np.asarray(weights, float))
    top, left = mask.shape[0] // 2, mask.shape[1] // 2
    columns, strengths, rows = np.linalg.svd(mask)
    rank = int(np.sum(strengths > 1e-3 * strengths[0]))
    if np.count_nonzero(mask) <= rank * (sum(mask.shape) + 2):
        return weighted_sum(text, ((x, u - left, v - top, w) for (v, u), w in np.ndenumerate(mask)))
    terms = []
    for k in range(rank):
        norm = np.abs(rows[k]).sum()
        across = weighted_sum(text, ((x, u - left, 0, w / norm) for u, w in enumerate(rows[k])))
        terms += [
            (across, 0, v - top, w * strengths[k] * norm) for v, w in enumerate(columns[:, k])
        ]
    return weighted_sum(text, terms)


def blur(x: Feature, sigma: float) -> Feature:
    bell = _bell(sigma)[2]
    return correlate(f"blur({x}, {sigma:.2g})", x, bell / bell.sum())


def laplacian(x: Feature, sigma: float) -> Feature:
    """The Laplacian of Gaussian."""
    u, v, bell = _bell(sigma, extent=3)
    return _contrast(f"laplacian({x}, {sigma:.2g})", x, _balance((u * u + v * v) * bell, bell))


def gabor(x: Feature, sigma: float, period: float, angle: float, odd: bool = False) -> Feature:
    u, v, bell = _bell(sigma)
    wave = (np.sin if odd else np.cos)(2 * np.pi * _turn(u, v, angle)[0] / period)
    text = f"gabor({x}, {sigma:.2g}, {period:.2g}, {angle:.0f}, {'odd' if odd else 'even'})"
    return correlate(text, x, _balance(wave * bell, bell) * CONTRAST / bell.sum())


def gabor_energy(x: Feature, sigma: float, period: float, angle: float) -> Feature:
    pair = (gabor(x, sigma, period, angle, odd) for odd in (False, True))
    return named(f"gabor_energy({x}, {sigma:.2g}, {period:.2g}, {angle:.0f})", hypot(*pair))


def laws(x: Feature, mask: str) -> Feature:
    """One of Laws' 5 x 5 texture masks, such as "LE": level down the image and edge across it."""
    down, across = (np.array(LAWS[letter], float) for letter in mask)
    return _contrast(f"laws({x}, {mask})", x, np.outer(down, across))


def haar(x: Feature, layout: str, width: int, height: int, upright: bool = False) -> Feature:
    """Boxes of width x height in one of the HAAR layouts, which `upright` transposes."""
    signs, box = np.array(HAAR[layout]), np.ones((height, width))
    text = f"haar({x}, {'upright ' * upright}{layout}, {width}x{height})"
    return _contrast(text, x, np.kron(signs.T if upright else signs, box).astype(float))


def slope(x: Feature, angle: float) -> Feature:
    """Sobel's derivative in one direction."""
    u, v = _grid(1)
    mask = _turn(u * (2 - abs(v)), v * (2 - abs(u)), angle)[0]
    return correlate(f"slope({x}, {angle:.0f})", x, mask * CONTRAST / 8)


def gradient(x: Feature) -> Feature:
    """The magnitude of Sobel's gradient."""
    return named(f"gradient({x})", hypot(slope(x, 0), slope(x, 90)))


def erode(x: Feature, shape: Ellipse) -> Feature:
    return Feature(f"erode({x}, {shape})", "MIN", tuple(Tap(x, *at) for at in shape.offsets()))


def dilate(x: Feature, shape: Ellipse) -> Feature:
    return Feature(f"dilate({x}, {shape})", "MAX", tuple(Tap(x, *at) for at in shape.offsets()))


def opening(x: Feature, shape: Ellipse) -> Feature:
    return named(f"open({x}, {shape})", dilate(erode(x, shape), shape))


def closing(x: Feature, shape: Ellipse) -> Feature:
    return named(f"close({x}, {shape})", erode(dilate(x, shape), shape))


def percentile(x: Feature, percent: float, shape: Ellipse) -> Feature:
    """Over `lattice(shape)`, because the work grows with the square of the number of values."""
    taps = tuple(Tap(x, *at) for at in lattice(shape))
    rank = min(int(len(taps) * percent / 100), len(taps) - 1)
    return Feature(f"percentile({x}, {percent:.0f}, {shape})", "RANK", taps, rank)


def lattice(shape: Ellipse) -> list[tuple[int, int]]:
    """At most PERCENTILE_TAPS offsets, spread evenly over the shape."""
    offsets = kept = shape.offsets()
    pitch = 1
    while len(kept) > PERCENTILE_TAPS:
        pitch += 1
        shear = math.isqrt(pitch)
        kept = [(dx, dy) for dx, dy in offsets if (dx + shear * dy) % pitch == 0]
    return kept


def arctan(x: Feature, steepness: float) -> Feature:
    """arctan(steepness * x) / (pi / 2), with straight lines between the powers of two."""
    knees = 0.5 ** np.arange(math.ceil(math.log2(steepness)) + 3)
    heights = np.arctan(steepness * knees) / (np.pi / 2)
    slopes = np.diff(heights, append=0) / np.diff(knees, append=0)
    taps = tuple(Tap(x, 0, 0, _fraction(w)) for w in np.diff(slopes, prepend=0) * knees)
    return Feature(f"arctan({x}, {steepness:.2g})", "CURVE", taps)


def absolute(x: Feature) -> Feature:
    return Feature(f"abs({x})", "ABS", (Tap(x),))


def hypot(a: Feature, b: Feature) -> Feature:
    return Feature(f"hypot({a}, {b})", "HYPOT", (Tap(a), Tap(b)))


def product(a: Feature, b: Feature) -> Feature:
    return Feature(f"product({a}, {b})", "PRODUCT", (Tap(a), Tap(b)))


def mean(parts: Sequence[Feature]) -> Feature:
    return weighted_sum(f"mean({_list(parts)})", ((x, 0, 0, 1 / len(parts)) for x in parts))


def subtract(a: Feature, b: Feature, scale: float = 1) -> Feature:
    text = f"({a} - {b})" if scale == 1 else f"({a} - {scale:.2g} * {b})"
    return weighted_sum(text, [(a, 0, 0, 1), (b, 0, 0, -scale)])


def normalised_difference(a: Feature, b: Feature) -> Feature:
    """(a - b) / (|a| + |b| + 1/64). The last term keeps faint values from giving noise."""
    difference = weighted_sum("", [(a, 0, 0, 0.5), (b, 0, 0, -0.5)])
    divisor = mean([absolute(a), absolute(b)])
    return Feature(f"normalised_difference({a}, {b})", "QUOTIENT", (Tap(difference), Tap(divisor)))


def minimum(parts: Sequence[Feature]) -> Feature:
    return Feature(f"min({_list(parts)})", "MIN", tuple(map(Tap, parts)))


def maximum(parts: Sequence[Feature]) -> Feature:
    return Feature(f"max({_list(parts)})", "MAX", tuple(map(Tap, parts)))


def _list(parts: Sequence[Feature]) -> str:
    return ", ".join(map(str, parts))


def _fraction(weight: float) -> int:
    return max(1 - ONE, min(ONE - 1, round(weight * ONE)))


Grid = NDArray[np.float64]


def _grid(reach: int) -> tuple[Grid, Grid]:
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(float)
    return x, y


def _turn(x: Grid, y: Grid, angle: float) -> tuple[Grid, Grid]:
    """Coordinates along a direction and across it."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, y * cos - x * sin


def _bell(sigma: float, extent: float = 2) -> tuple[Grid, Grid, Grid]:
    x, y = _grid(max(1, round(extent * sigma)))
    return x, y, np.exp(-(x * x + y * y) / (2 * sigma**2))


def _balance(mask: Grid, bell: Grid) -> Grid:
    """Make a filter blind to a flat image."""
    return mask - bell * float(mask.sum() / bell.sum())


def _contrast(text: str, x: Feature, mask: Grid) -> Feature:
    return correlate(text, x, mask * CONTRAST / np.abs(mask).sum())
