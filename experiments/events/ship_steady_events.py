"""Search for the shipped `steady_events`, on simulated films of posters.

DATA/images/train holds the photographs. None of the posters that results are reported on is used.
"""

import argparse
from pathlib import Path

from fastgen.cli.common import progress_bar
from fastgen.cli.events_report import report_search
from fastgen.events.search import search
from fastgen.events.simulate import gather_scenes

ITERATIONS = 7000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("out", type=Path, help="a folder for the result and the report")
options = parser.parse_args()

graf, bikes, leuven, birdwoman, vitro = (
    options.data / "images" / "train" / f"{name}.png"
    for name in ("graf/img1", "bikes/img1", "leuven/img1", "v_birdwoman/1", "v_vitro/1")
)
training = ["shapes", "tiles", "patchwork", "astronaut", "patchwork", "coins"]
training += [graf, bikes, leuven, birdwoman, vitro]
held_out = ["patchwork", "astronaut", bikes, leuven]  # other films, and another patchwork

with progress_bar("Annealing", ITERATIONS) as update:
    outcome = search(
        list(gather_scenes(training, 0.8)),
        list(gather_scenes(held_out, 1.5, seed=1)),
        name="steady_events",
        rate=0.048,
        iterations=ITERATIONS,
        budget=280,
        every_us=70_000,
        folder=options.out,
        progress=lambda runs: update(runs[0].iteration, f"cost {runs[0].best_cost:.3f}"),
    )
report_search(outcome, options.out)
outcome.best.design.save(options.out / "steady_events.json")
