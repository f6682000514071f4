"""Find `steady` or `steady_lite`: steady.py DATA NAME.

Many short runs from FAST-9 find a good basin, and a few longer ones refine the best of them.
"""

import sys

from common import images, ship

import fastgen
from fastgen.images.photographs import sample_paths

BUDGETS = {"steady": 640, "steady_lite": 170}
STAGES = [{"runs": 6, "iterations": 1200, "seed": 0}, {"runs": 3, "iterations": 4000, "seed": 10}]

# The second, sixth and tenth are held out.
data = [
    *(images("train") / name for name in ("bark", "v_vitro", "bikes", "graf", "v_birdwoman")),
    images("stereo") / "Dolls",
    images("train") / "leuven",
    *sample_paths()[::-5],
]
name, detector = sys.argv[2], None
for stage in STAGES:
    result = fastgen.search_corners(
        data, start=detector, budget=BUDGETS[name], megapixels=20, **stage
    )
    costs = (f"{cost:.4f}" for cost in result.run_costs)
    print(f"Held-out cost of the start: {result.start_cost:.4f}; of each run:", *costs, flush=True)
    detector = result.detector
ship(name, detector, __file__)
