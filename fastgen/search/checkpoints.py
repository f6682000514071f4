"""Saving a run, so that it resumes as if it had never stopped."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from fastgen.files import Document, field, read_document, write_document
from fastgen.search.anneal import C, Problem, Run

_KIND, _VERSION = "checkpoint", 1


@dataclass(frozen=True)
class Checkpoints(Generic[C]):
    """A file for each run. `settings` holds, as JSON values, all that a run's result depends on."""

    folder: Path
    problem: Problem[C]
    settings: Document
    overwrite: bool = False  # whether to start afresh where a file has other settings

    def save(self, run: Run[C]) -> None:
        encode = self.problem.encode
        fields = vars(run) | {
            "current": encode(run.current),
            "best": encode(run.best),
            "milestones": [encode(candidate) for candidate in run.milestones],
            "settings": self.settings,
        }
        write_document(self._path(run.seed), _KIND, _VERSION, fields)

    def load(self, seed: int) -> Run[C] | None:
        path = self._path(seed)
        run = read_document(path, _KIND, _VERSION, self._parse) if path.exists() else None
        iterations = self.problem.schedule.iterations
        if run and (run.seed != seed or not 0 <= run.iteration < iterations + bool(run.milestones)):
            raise ValueError(
                f"{path} is not a run of this search; remove it to start that run afresh"
            )
        return run

    def _path(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}.json"

    def _parse(self, saved: Document) -> Run[C] | None:
        settings, decode = field(saved, "settings", dict), self.problem.decode
        if changed := [name for name, now in self.settings.items() if settings.get(name) != now]:
            if self.overwrite:
                return None
            raise ValueError(
                f"this is from a search with other settings ({', '.join(changed)}). "
                "Repeat that command to resume it, choose another folder, or pass --overwrite."
            )
        history = field(saved, "history", list)
        if not all(isinstance(point, list) and len(point) == 3 for point in history):
            raise ValueError('"history" is damaged')
        return Run(
            seed=field(saved, "seed", int),
            current=decode(saved.get("current")),
            current_cost=field(saved, "current_cost", float),
            best=decode(saved.get("best")),
            best_cost=field(saved, "best_cost", float),
            iteration=field(saved, "iteration", int),
            history=[tuple(point) for point in history],
            milestones=[decode(candidate) for candidate in field(saved, "milestones", list)],
        )


def remove_checkpoints(folder: Path) -> None:
    """Tidy up, once the result is safely written."""
    for path in folder.glob("seed-*.json"):
        path.unlink()
    with suppress(OSError):
        folder.rmdir()
