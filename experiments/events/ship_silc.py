"""Train the shipped `silc` on simulated geometric posters, as the supplement trains on shapes."""

from dataclasses import replace
from pathlib import Path

from fastgen.events.simulate import simulate
from fastgen.events.train import train

POSTERS = ("shapes", "tiles") * 3


def train_silc(name, surface):
    scenes = (simulate(poster, 2, seed=seed) for seed, poster in enumerate(POSTERS))
    design = train(scenes, name, surface)
    return replace(design, origin=design.origin | {"simulated posters": POSTERS})


if __name__ == "__main__":
    design = train_silc("silc", "speed_invariant")
    design.save(Path(__file__).parents[2] / "generated" / "events" / "silc.json")
