"""Positions, relative to a pixel, that a tree may ask about."""

from itertools import product
from math import hypot

Offset = tuple[int, int]  # x, y

MAX_REACH = 15


def ring(quarter: list[Offset]) -> tuple[Offset, ...]:
    """Continue a quarter of a ring all the way round."""
    offsets: list[Offset] = []
    for _ in range(4):
        offsets += quarter
        quarter = [(y, -x) for x, y in quarter]
    return tuple(offsets)


def annulus(inner: float, outer: float) -> tuple[Offset, ...]:
    """Return the offsets whose radius lies from `inner` to `outer`."""
    span = range(-int(outer), int(outer) + 1)
    return tuple((x, y) for x, y in product(span, span) if inner <= hypot(x, y) <= outer)


FAST_RING = ring([(0, 3), (1, 3), (2, 2), (3, 1)])
