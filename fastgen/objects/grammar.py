"""A stochastic grammar of image programs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fastgen.objects import operators as op
from fastgen.objects.steps import Feature

T = TypeVar("T")
Rule = Callable[["Draw"], Feature]

MAX_DEPTH = 3
MAX_REACH = 2.5  # object radii
MAX_TEXT = 240  # a feature that builds on earlier ones must stay readable
ATTEMPTS = 200


@dataclass(frozen=True)
class Grammar:
    """Weighted rules for each symbol. A symbol's first rule ends the nesting, so it must not recur.

    A draw starts from "feature", which must give cells.
    """

    rules: Mapping[str, Sequence[tuple[float, Rule]]]

    def extended(self, symbol: str, rule: Rule, weight: float = 1) -> "Grammar":
        if not 0 < weight < math.inf:
            raise ValueError(f"a rule's weight must be above 0, not {weight}")
        return Grammar({**self.rules, symbol: [*self.rules.get(symbol, ()), (weight, rule)]})

    def sample(
        self, rng: np.random.Generator, radius: float, channels: int, known: Sequence[Feature] = ()
    ) -> Feature:
        """Draw a feature for objects of `radius` cells, perhaps out of some `known` to be good."""
        for _ in range(ATTEMPTS):
            feature = Draw(self, rng, radius, channels, known)("feature")
            if feature.fine:
                raise ValueError(f'a rule for "feature" must give cells: use pool({feature})')
            if feature.reach <= MAX_REACH * radius and len(feature.text) <= MAX_TEXT:
                return feature
        raise ValueError(f"the grammar's features look further than {MAX_REACH} radii")


@dataclass(frozen=True)
class Draw:
    """What a rule works with: call it to expand a symbol, or ask it for random settings."""

    grammar: Grammar
    rng: np.random.Generator
    radius: float  # in cells; twice as many fine values
    channels: int
    known: Sequence[Feature]
    depth: int = 0

    def __call__(self, symbol: str) -> Feature:
        if symbol not in self.grammar.rules:
            raise ValueError(f"the grammar has no rule for {symbol!r}")
        weights, rules = zip(*self.grammar.rules[symbol], strict=True)
        index = self.rng.choice(len(rules), p=np.divide(weights, sum(weights)))
        rule: Rule = rules[index if self.depth < MAX_DEPTH else 0]
        return rule(replace(self, depth=self.depth + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def between(self, low: float, high: float) -> float:
        """Log-uniform, to the two digits that a feature prints."""
        return float(f"{low * (high / low) ** self.rng.random():.2g}")

    def size(self, low: float, high: float) -> float:
        """A length in cells, between two multiples of the object radius."""
        return self.between(low * self.radius, high * self.radius)

    def angle(self) -> float:
        return 15 * int(self.rng.integers(12))

    def ellipse(self, low: float = 0.35, high: float = 1.3) -> op.Ellipse:
        along = max(1.5, self.size(low, high))
        return op.Ellipse(along, max(0.6, self.between(along / 5, along)), self.angle())


def _grey(draw: Draw) -> Feature:
    return op.channel(0, "grey") if draw.channels == 1 else op.named("grey", op.mean(_RGB))


def _colour(draw: Draw) -> Feature:
    if draw.channels == 1:
        return _grey(draw)
    first, second, third = (_RGB[number] for number in draw.rng.permutation(3))
    return draw.pick(
        [first, op.subtract(first, second), op.subtract(first, op.mean([second, third]))]
    )


def _tint(draw: Draw) -> Feature:
    """Colour with the brightness taken out; for grey images, contrast with it taken out."""
    if draw.channels == 1:
        grey = op.pool(_grey(draw))
        return op.normalised_difference(grey, op.blur(grey, draw.size(0.3, 1)))
    first, second, third = (op.pool(_RGB[number]) for number in draw.rng.permutation(3))
    parts = [first, second, third]
    pairs = [(first, second), (first, op.mean(parts[1:])), (op.maximum(parts), op.minimum(parts))]
    return op.normalised_difference(*draw.pick(pairs))


def _known(draw: Draw) -> Feature:
    return draw.pick(draw.known) if draw.known else draw("feature")


def _morphology(draw: Draw, x: Feature, shape: op.Ellipse) -> Feature:
    """One of the four operators, or what it changes."""
    result = draw.pick([op.erode, op.dilate, op.opening, op.closing])(x, shape)
    return draw.pick([result, op.subtract(x, result)])


def _gabor(draw: Draw, x: Feature, sigma: float) -> Callable[[float], Feature]:
    period = max(2.5, draw.between(2.5 * sigma, 5 * sigma))
    return draw.pick(
        [
            lambda angle: op.gabor(x, sigma, period, angle),
            lambda angle: op.absolute(op.gabor(x, sigma, period, angle, odd=True)),
            lambda angle: op.gabor_energy(x, sigma, period, angle),
        ]
    )


def _any_direction(draw: Draw) -> Feature:
    """The strongest or weakest answer of a filter over four directions, as objects may turn."""
    x, shape = draw("feature"), draw.ellipse(0.6, 1.3)
    shape = shape._replace(across=max(0.6, min(shape.across, shape.along / 2)))
    morph = draw.pick([op.erode, op.dilate, op.opening, op.closing])
    turned = draw.pick(
        [
            lambda angle: morph(x, shape._replace(angle=angle)),
            _gabor(draw, x, max(0.7, draw.size(0.25, 0.7))),
        ]
    )
    parts = [turned(angle) for angle in (0, 45, 90, 135)]
    name, combine = draw.pick([("max", op.maximum), ("min", op.minimum)])
    return op.named(f"{name}_over_angles({parts[0]})", combine(parts))


def _haar(draw: Draw, x: Feature) -> Feature:
    width, height = (max(1, round(draw.size(0.25, 1.2))) for _ in range(2))
    return op.haar(x, draw.pick(list(op.HAAR)), width, height, draw.pick([False, True]))


def _combination(draw: Draw) -> Feature:
    a, b = draw("feature"), draw("feature")
    return draw.pick(
        [
            op.product(a, b),
            op.normalised_difference(a, b),
            op.subtract(a, b, draw.between(0.3, 3)),
            op.mean([a, b]),
            op.hypot(a, b),
        ]
    )


def _laws(draw: Draw) -> Feature:
    mask = draw.pick([down + across for down in op.LAWS for across in op.LAWS][1:])
    return op.absolute(op.laws(draw("band"), mask))


_RGB = [op.channel(number, name) for number, name in enumerate(("red", "green", "blue"))]

GRAMMAR = Grammar(
    {
        # On cells.
        "feature": [
            (3, lambda d: op.pool(d("detail"))),
            (3, _known),
            (0.7, _tint),
            (2, _combination),
            (2, _any_direction),
            (1.5, lambda d: _morphology(d, d("feature"), d.ellipse())),
            (0.5, lambda d: op.percentile(d("feature"), d.pick([20, 50, 80]), d.ellipse(0.4, 2))),
            (2, lambda d: op.blur(d("feature"), d.size(0.2, 1))),
            (1.5, lambda d: op.laplacian(d("feature"), max(0.6, d.size(0.2, 0.7)))),
            (0.7, lambda d: _gabor(d, d("feature"), max(0.7, d.size(0.25, 0.7)))(d.angle())),
            (0.7, lambda d: _haar(d, d("feature"))),
            (0.5, lambda d: op.gradient(d("feature"))),
            (0.3, lambda d: op.arctan(d("feature"), d.between(2, 30))),
        ],
        # On the fine grid, where operators cost four times as much and so stay small.
        "detail": [
            (2, lambda d: d("band")),
            (1.5, lambda d: op.gradient(d("band"))),
            (1.5, lambda d: op.absolute(op.slope(d("band"), d.angle()))),
            (0.7, _laws),
            (0.7, lambda d: op.absolute(op.laplacian(d("band"), d.between(0.5, 0.8)))),
            (0.7, lambda d: _gabor(d, d("band"), d.between(0.8, 1.5))(d.angle())),
            (1.5, lambda d: _morphology(d, d("band"), d.ellipse(0.4, 0.9))),
        ],
        "band": [(2, _grey), (1, _colour)],
    }
)

# Viola and Jones's features, for comparison.
HAAR_ONLY = Grammar(
    {"feature": [(1, lambda d: _haar(d, op.pool(d("band"))))], "band": GRAMMAR.rules["band"]}
)
