"""Average precision on the test splits: the grammar, its locators, Haar features and two baselines.

python experiments/objects/compare.py [DATA] [--models DIR]

Without DATA, the sets are simulated.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import baselines
import numpy as np
import sets

from fastgen import objects
from fastgen.cli.common import print_table
from fastgen.objects.locators import METHODS, candidates

SIMULATED = [("cells", 3, 4), ("cells", 10, 1), ("colonies", 5, 8), ("coins", 20, 2)]


def compare(data: sets.LabelledSet, model: objects.Model, jobs: int | None) -> dict[str, float]:
    def test(detect: baselines.Detector) -> float:
        return data.test.average_precision(list(map(detect, data.test.images)), data.radius)

    def test_model(model: objects.Model) -> float:
        return test(lambda image: model.detect(image, -np.inf))

    settings = {str(how): how for how in candidates(model.radius / model.intake.cell)}
    tuned = [settings[name] for name in model.training["locators"]]
    return {
        "fastgen": test_model(model),
        **{
            f"fastgen, {method} only": test_model(replace(model, locator=how))
            for method, how in zip(METHODS, tuned, strict=True)
        },
        "fastgen, Haar features only": test_model(data.fit(grammar=objects.HAAR_ONLY, jobs=jobs)),
        "random forest": test(baselines.random_forest(data)),
        "Laplacian of Gaussian": test(baselines.laplacian_peaks(data)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--models", type=Path, help="a folder to keep the trained models in")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    if arguments.data:
        labelled = [sets.real(arguments.data, name) for name in sets.RADII]
    else:
        labelled = [sets.simulated(*recipe) for recipe in SIMULATED]
    results = []
    for data in labelled:
        model = data.fit(jobs=arguments.jobs)
        if arguments.models:
            model.save(arguments.models / f"{data.name}.json")
        results.append(compare(data, model, arguments.jobs))
    rows = ([method, *(result[method] for result in results)] for method in results[0])
    print_table(["method", *(data.name for data in labelled)], rows)


if __name__ == "__main__":
    main()
