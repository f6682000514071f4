"""Find `fast_er`: full-length runs of the paper's recipe, each on three frames, as published.

Also prints the spread over runs, and their speed beside one pass of OpenCV over the same frames.
The run with the best AUR on all training sequences is shipped.
"""

import time
from functools import partial

import cv2
from common import images, measure, ship

import fastgen
from fastgen.cli.common import print_table
from fastgen.images.paper import FRAMES, ITERATIONS, THRESHOLD
from fastgen.images.timing import best_times
from fastgen.trees.tree import size

RUNS = [("graf", 0), ("graf", 1), ("graf", 2)]

cv2.setNumThreads(1)
opencv = cv2.FastFeatureDetector.create(THRESHOLD)
found, rows = {}, []
for sequence, seed in RUNS:
    start = time.process_time()
    result = fastgen.search_corners(images("train") / sequence, recipe="paper", seed=seed, jobs=1)
    seconds = (time.process_time() - start) / ITERATIONS
    frames = result.sources[0].frames[:FRAMES]
    one_pass = sum(best_times([partial(opencv.detect, frame) for frame in frames], 1))
    found[f"{sequence} {seed}"] = result.detector
    rows.append(
        [f"{result.cost:.3f}", size(result.detector.trees[0]), 1e3 * seconds, seconds / one_pass]
    )
    print(sequence, seed, rows[-1], flush=True)

quality = measure("train", {name: fastgen.CornerDetector(d) for name, d in found.items()})
print_table(
    ["sequence and seed", "cost", "size", "ms an iteration", "OpenCV passes", "training AUR"],
    [[name, *row, quality.mean(name).aur] for name, row in zip(found, rows, strict=True)],
)
ship("fast_er", found[max(found, key=lambda name: quality.mean(name).aur)], __file__)
