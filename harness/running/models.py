"""A run's saved models: of trials that differ only in their seed, the best on validation."""

import shutil

from harness.running.job import Job, family
from harness.store.folder import RunFolder
from harness.store.records import Trial


class SavedModels:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._trials: dict[str, list[Trial]] = {}
        found = (folder.trial(path.name) for path in folder.path.glob("models/*"))
        for trial in sorted(filter(None, found), key=lambda trial: trial.seed):
            self.add(trial)

    def add(self, trial: Trial) -> None:
        if trial.status == "ok" and trial.model_bytes:
            rivals = self._trials.setdefault(family(trial), [])
            rivals.append(trial)
            metric = trial.inputs["metric"].split()[0]
            rivals.sort(key=lambda rival: -rival.validation_scores[metric])

    def best(self, job: Job) -> str | None:
        return next((trial.key for trial in self._trials.get(family(job), [])), None)

    def delete_the_rest(self) -> None:
        for rivals in self._trials.values():
            while len(rivals) > 1:
                shutil.rmtree(self._folder.model_dir(rivals.pop().key))
