"""A run's saved models: of trials that differ only in their seed, the best on validation."""

import shutil
from pathlib import Path

from harness.running.job import Job, family
from harness.store.folder import RunFolder
from harness.store.records import Trial


class SavedModels:
    def __init__(self, folder: RunFolder, seeds: list[int]) -> None:
        """A tie goes to the first of `seeds`, and not to the trial that happens to end first."""
        self._folder = folder
        self._places = {seed: place for place, seed in enumerate(seeds)}
        self._best: dict[str, Trial] = {}
        self._beaten: list[Trial] = []
        found = (folder.trial(path.name) for path in folder.path.glob("models/*"))
        for trial in filter(None, found):
            self.add(trial)

    def add(self, trial: Trial) -> bool:
        """Whether it is the best so far."""
        if trial.status != "ok" or not trial.model_bytes:
            return False
        rivals = filter(None, [trial, self._best.get(kin := family(trial))])
        self._best[kin], *beaten = sorted(rivals, key=self._rank)
        self._beaten += beaten
        return self._best[kin] is trial

    def best(self, job: Job) -> str | None:
        return best.key if (best := self._best.get(family(job))) else None

    def delete_the_rest(self) -> None:
        while self._beaten:
            shutil.rmtree(self._folder.model_dir(self._beaten.pop().key))

    def _rank(self, trial: Trial) -> tuple[float, int, int]:
        metric = trial.inputs["metric"].split()[0]
        return -trial.validation_scores[metric], self._places.get(trial.seed, -1), trial.seed


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
