"""Settings for the ways from a confidence map to points, in templates/objects/locate.c.j2."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from fastgen.objects.plan import FLOOR, UNIT

METHODS = ("maxima", "density", "components", "peeling")


class Locator(NamedTuple):
    method: str = "maxima"
    smoothing: int = 1  # passes of [1 2 1] over the map
    level: int = FLOOR  # the votes that a maximum or a component must exceed
    spacing: int = 2  # a maximum beats every cell within this squared distance
    bandwidth: int = 0  # passes of [1 2 1] that make the density's kernel
    depth: int = 0  # the votes that peeling takes away at each point, fading out over `spacing`

    def __str__(self) -> str:
        settings = [f"smoothing {self.smoothing}", f"level {self.level / UNIT:g}"]
        if self.method != "components":
            settings.append(f"spacing {self.spacing**0.5:.1f}")
        if self.method == "density":
            settings.append(f"bandwidth {self.bandwidth}")
        if self.method == "peeling":
            settings.append(f"depth {self.depth / UNIT:g}")
        return f"{self.method} ({', '.join(settings)})"

    @property
    def floor(self) -> float:
        """No point scores less."""
        return 0 if self.method == "density" else self.level / UNIT

    def fields(self) -> tuple[int, ...]:
        return (METHODS.index(self.method), *self[1:])

    def check(self) -> None:
        passes = 0 <= self.smoothing <= 32 and 0 <= self.bandwidth <= 32
        votes = abs(self.level) < 32 * UNIT and 0 <= self.depth < 32 * UNIT
        if not (self.method in METHODS and passes and votes and 2 <= self.spacing <= 400):
            raise ValueError("the locator's method or settings are out of range")


def candidates(radius: float) -> Iterator[Locator]:
    """The settings to try, for objects of `radius` cells. Of two that tie, the earlier is safer."""
    for smoothing, share, depth in product((1, 2), (3, 2), (9, 14, 6)):
        spacing = round(share * max(radius, 2) ** 2)
        yield Locator("peeling", smoothing, -5 * UNIT, spacing, depth=depth * UNIT)
    spacings = dict.fromkeys(max(2, round((share * radius) ** 2)) for share in (0.7, 1, 1.3, 0))
    for smoothing, spacing in product((1, 0, 2, 4), spacings):
        yield Locator("maxima", smoothing, FLOOR, spacing)
    for smoothing, level, bandwidth in product((1, 0), (-5, -3), (1, 2, 4)):
        yield Locator("density", smoothing, level * UNIT, bandwidth=bandwidth)
    for smoothing, level in product((1, 0), range(-3, 2)):
        yield Locator("components", smoothing, level * UNIT)
