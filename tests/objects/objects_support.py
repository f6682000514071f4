from functools import cache
from pathlib import Path

import numpy as np

from fastgen import objects
from fastgen.objects import native
from fastgen.objects.pixels import as_pixels
from fastgen.objects.plan import NODES, Forest, Intake, make_plan
from fastgen.objects.steps import ONE, Listing

SAVED = Path(__file__).parents[1] / "saved" / "object_model_v1.json"


@cache
def saved_model():
    """Trained on simulate("colonies", 6, radius=6), briefly."""
    return objects.load(SAVED)


def run_steps(steps, number, pixels, intake, backend=None):
    """One step's values, by running a plan that ends at it."""
    nothing = Forest(0, np.zeros((0, NODES, 4), np.int16), np.zeros((0, NODES + 1), np.int16))
    plan = make_plan(intake, steps, nothing, keep={number: 0})
    plan.steps[-1] = plan.steps[-2]
    return native.run_plan(plan, as_pixels(pixels), backend)


def run_feature(feature, pixels, backend=None):
    listing = Listing()
    number = listing.add(feature)
    return run_steps(listing.steps, number, pixels, Intake(3, 2), backend) / ONE
