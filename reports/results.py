"""A run folder, read once into the shape that every part of a report works on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import InputError, suggest
from harness.store.folder import RunFolder
from harness.store.records import Trial

Reading = Callable[[Trial], float | None]
"""One figure of a trial; None where it was not measured."""


@dataclass(frozen=True, eq=False)
class Config:
    """One row of the result table, with its trials sorted by outcome."""

    name: str
    method: str
    settings: dict[str, Any]
    deterministic: bool
    ok: list[Trial]
    failed: list[Trial]
    pending: int

    def values(self, reading: Reading) -> list[float]:
        return [value for trial in self.ok if (value := reading(trial)) is not None]

    def mean(self, reading: Reading) -> float | None:
        values = self.values(reading)
        return fmean(values) if values else None

    def sd(self, reading: Reading) -> float | None:
        values = self.values(reading)
        return stdev(values) if len(values) > 1 else None

    def described(self, fact: Callable[[Trial], str | None]) -> str | None:
        """What the trials say of themselves; every answer, where seeds differ."""
        return ", ".join(distinct(map(fact, self.ok or self.failed))) or None

    @property
    def engine(self) -> str | None:
        return self.described(lambda trial: trial.details.engine)

    @property
    def precision(self) -> str | None:
        return self.described(lambda trial: trial.details.precision)

    @property
    def device(self) -> str | None:
        return self.described(lambda trial: trial.hardware.name if trained(trial) else None)


class Results:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.run = folder.run()
        self.suite = self.run.suite
        self.labels = self.run.labels
        self.configs: list[Config] = []
        for config in self.run.configs:
            # A trial that several seeds share is one observation.
            trials = list({trial.key: trial for trial in folder.trials(config)}.values())
            self.configs.append(
                Config(
                    config.name,
                    config.method,
                    config.settings,
                    config.deterministic,
                    ok=[trial for trial in trials if trial.status == "ok"],
                    failed=[trial for trial in trials if trial.status == "failed"],
                    pending=len(set(config.trials.values())) - len(trials),
                )
            )
        self.finished = [config for config in self.configs if config.ok]
        self.baseline = self.config(self.suite.baseline or self.configs[0].name)
        self._outputs: dict[str, tuple[np.ndarray, np.ndarray | None]] = {}

    def config(self, name: str) -> Config:
        by_name = {config.name: config for config in self.configs}
        if name not in by_name:
            raise InputError(f"{self.folder.path} has no config '{name}'. {suggest(name, by_name)}")
        return by_name[name]

    def score(self, trial: Trial) -> float:
        return trial.test_scores[self.suite.metric]

    @cached_property
    def on_gpu(self) -> bool:
        trials = (trial for config in self.finished for trial in config.ok)
        return any(trial.usage.peak_device_bytes is not None for trial in trials)

    @cached_property
    def test(self) -> pd.DataFrame:
        """The test rows: id, text, pair (for pairs) and label."""
        examples = self.folder.examples(self.run.data)
        return examples[examples["split"] == "test"].drop(columns="split").reset_index(drop=True)

    @cached_property
    def truth(self) -> np.ndarray:
        return self._classes(self.test["label"])

    def predicted(self, config: Config) -> np.ndarray:
        """Class numbers on test, a row for each finished seed."""
        return np.stack([self._output(trial)[0] for trial in config.ok])

    def chosen(self, config: Config) -> Trial:
        """The seed that is best on validation, for analyses that need one model a config."""
        return max(config.ok, key=lambda trial: trial.validation_scores.get(self.suite.metric, 0))

    def chosen_predicted(self, configs: Iterable[Config]) -> np.ndarray:
        """Class numbers on test, a row for each config's chosen seed."""
        return np.stack([self._output(self.chosen(config))[0] for config in configs])

    def class_scores(self, trial: Trial) -> np.ndarray | None:
        """Probabilities or decision values on test, a column a class, where the method has any."""
        return self._output(trial)[1]

    def _output(self, trial: Trial) -> tuple[np.ndarray, np.ndarray | None]:
        if trial.key not in self._outputs:
            rows = self.folder.predictions(trial.key)
            rows = rows[rows["split"] == "test"]
            if not rows["id"].reset_index(drop=True).equals(self.test["id"]):
                raise InputError(
                    f"The predictions in {self.folder.trial_dir(trial.key)} are not for this "
                    "run's test rows. Delete that folder and run the suite again."
                )
            columns = [f"score_{label}" for label in self.labels]
            scores = rows[columns].to_numpy(np.float32) if set(columns) <= set(rows) else None
            self._outputs[trial.key] = self._classes(rows["predicted"]), scores
        return self._outputs[trial.key]

    def _classes(self, names: pd.Series) -> np.ndarray:
        codes, seen = pd.factorize(names)
        return np.array([self.labels.index(name) for name in seen], np.int32)[codes]


def trained(trial: Trial) -> bool:
    """False for predictions that were made elsewhere, on hardware that the run does not know."""
    return trial.status == "failed" or trial.times.fit_s is not None


def distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(value for value in values if value))
