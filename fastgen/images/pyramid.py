"""Detection at several scales."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastgen.images.arguments import mask_rows, whole_number
from fastgen.images.corners import Corners
from fastgen.native import load_template

MAX_LEVELS = 32


def detect_pyramid(
    detect: Callable[..., Corners],
    image: np.ndarray,
    levels: int,
    scale: float,
    max_corners: int | None = None,
    mask: Any = None,
    **options: Any,
) -> Corners:
    if not 1 < scale <= 8:
        raise ValueError(f"scale must be above 1 and at most 8, not {scale}")
    pyramid, scale = [image], float(scale)
    for _ in range(1, whole_number("levels", levels, 1, MAX_LEVELS)):
        if min(pyramid[-1].shape) >= 2 * scale:
            pyramid.append(shrink(pyramid[-1], scale))
    if mask is not None:
        mask = mask_rows(mask, image.shape)
    left = 0 if max_corners is None else whole_number("max_corners", max_corners, 1, np.inf)

    found = []
    # From the top down, so that what a small level cannot fill passes to larger ones.
    for level, pixels in reversed(list(enumerate(pyramid))):
        factor = scale**level
        share = int(left / sum(scale**finer for finer in range(level + 1)))
        if max_corners and not share:
            continue
        level_mask = mask
        if mask is not None and level:
            rows, columns = (((np.arange(n) + 0.5) * factor).astype(int) for n in pixels.shape)
            level_mask = mask[rows][:, columns]
        corners = detect(pixels, max_corners=share or None, mask=level_mask, **options)
        left -= len(corners) if max_corners else 0
        scales = np.full(len(corners), factor, np.float32)
        found.append(
            (
                np.ascontiguousarray(corners.xy, np.float32) * factor + (factor - 1) / 2,
                corners.score,
                scales,
            )
        )

    xy, score, scales = (np.concatenate(parts[::-1]) for parts in zip(*found, strict=True))
    order = np.argsort(-score, kind="stable") if max_corners else slice(None)
    return Corners(xy[order], score[order], scales[order])


def shrink(image: np.ndarray, factor: float) -> np.ndarray:
    """Shrink by exactly `factor`. Under a pixel is lost at the far edges."""
    while factor > 2:  # bilinear sampling would skip pixels
        image, factor = shrink(image, 2), factor / 2
    ys, xs = (
        np.rint(256 * ((np.arange(int(side / factor)) + 0.5) * factor - 0.5))
        .clip(0, 256 * (side - 1) - 1)
        .astype(np.uint32)
        for side in image.shape
    )
    out = np.empty((len(ys), len(xs)), image.dtype)
    blend = np.empty(image.shape[1], f"u{2 * image.itemsize}")
    library = load_template("images/shrink", bits=8 * image.itemsize)
    pixels, pointer = np.ascontiguousarray(image), library.pointer
    library.functions.shrink(
        pointer(pixels), image.shape[1], pointer(xs), len(xs),
        pointer(ys), len(ys), pointer(blend), pointer(out),
    )  # fmt: skip
    return out
