"""Choose the classic detectors' defaults by rep3 on the training sequences, as ours are chosen."""

from functools import partial
from itertools import product

from common import images

from fastgen.images.baselines import BASELINES
from fastgen.images.evaluate import evaluate
from fastgen.images.scenes import Scene
from fastgen.images.sequences import find_data

GRIDS = {
    "harris": {"derivative": (0.7, 1.1, 1.6), "window": (1.0, 1.5, 2.2)},
    "shi-tomasi": {"derivative": (0.7, 1.1, 1.6), "window": (1.0, 1.5, 2.2)},
    "dog": {"first": (0.9, 1.3, 1.8), "step": (1.15, 1.3)},
    "harris-laplace": {"first": (1.0, 1.5, 2.0), "step": (1.1, 1.3)},
    "susan": {"contrast": (12, 25, 45), "blur": (0.5, 1.0, 1.6)},
}

# Every other frame: a quarter of the time, over the same range of change.
scenes = [
    Scene(scene.name, scene.frames[::2], lambda i, j, scene=scene: scene.warp(2 * i, 2 * j))
    for scene in find_data([images("train")])
]
for name, grid in GRIDS.items():
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    result = evaluate(
        scenes, {str(choice): partial(BASELINES[name], **choice) for choice in choices}
    )
    ranked = sorted(((result.mean(key).rep3, key) for key in result.figures), reverse=True)
    print(name, *(f"{key}: {rep3:.4f}" for rep3, key in ranked[:3]), sep="\n  ", flush=True)
