"""Find `fast_er`: full-length runs of the paper's recipe, of which the best by AUR is shipped.

Three train on graf alone, as the paper trained on one scene, and one on all training sequences.
"""

from common import images, measure, ship

import fastgen

RUNS = [("graf", 0), ("graf", 1), ("graf", 2), (".", 0)]

found = {
    f"{folder} {seed}": fastgen.search_corners(
        images("train") / folder, recipe="paper", seed=seed
    ).detector
    for folder, seed in RUNS
}
quality = measure("train", {name: fastgen.CornerDetector(d) for name, d in found.items()})
ship("fast_er", found[max(found, key=lambda name: quality.mean(name).aur)], __file__)
