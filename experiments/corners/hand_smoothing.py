"""What the search adds over FAST-9 with the best smoothing, chosen on the training sequences."""

from dataclasses import replace
from itertools import product

from common import measure

import fastgen
from fastgen.cli.common import print_table
from fastgen.cli.corner_reports import summary

fast9 = fastgen.load("fast9").definition
smoothed = {
    f"fast9, image {image}, score {score}": fastgen.CornerDetector(
        replace(fast9, weights=(256,), smooth_image=image, smooth_score=score)
    )
    for image, score in product([(1,), (1, 1), (1, 1, 1), (1, 2)], [(1,), (1, 1), (1, 2)])
}
training = measure("train", smoothed)
best = max(smoothed, key=lambda name: training.mean(name).rep3)
shipped = {name: fastgen.load(name) for name in ("steady_lite", "steady")}
print_table(*summary(measure("test", {best: smoothed[best]} | shipped)))
