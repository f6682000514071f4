"""Detection at several scales."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from fastgen.images.arguments import mask_rows, whole_number
from fastgen.images.corners import Corners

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
        if min(pyramid[-1].shape) >= scale:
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
            (((corners.xy + 0.5) * factor - 0.5).astype(np.float32), corners.score, scales)
        )

    xy, score, scales = (np.concatenate(parts[::-1]) for parts in zip(*found, strict=True))
    order = np.argsort(-score, kind="stable") if max_corners else slice(None)
    return Corners(xy[order], score[order], scales[order])


def shrink(image: np.ndarray, factor: float) -> np.ndarray:
    """Shrink by exactly `factor`, with antialiasing. Less than a pixel is lost at the far edges."""
    height, width = (int(side / factor) for side in image.shape)
    if factor == 2:
        rows = np.add(image[0 : 2 * height : 2], image[1::2], dtype=f"u{2 * image.itemsize}")
        return np.asarray((rows[:, 0 : 2 * width : 2] + rows[:, 1::2] + 2) >> 2, image.dtype)
    box = (0, 0, min(width * factor, image.shape[1]), min(height * factor, image.shape[0]))
    return np.asarray(
        Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR, box)
    )
