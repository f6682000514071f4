"""Find `fast_er`: full-length runs of the paper's recipe, on three frames as published.

Of the runs, the one with the best AUR on all training sequences is shipped.
"""

from common import images, measure, ship

import fastgen

graf = images("train") / "graf"
found = {
    seed: fastgen.search_corners(graf, recipe="paper", seed=seed).detector for seed in range(3)
}
quality = measure("train", {seed: fastgen.CornerDetector(d) for seed, d in found.items()})
ship("fast_er", found[max(found, key=lambda seed: quality.mean(seed).aur)], __file__)
