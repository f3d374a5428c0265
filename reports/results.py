"""A run folder, read once into the shape that every part of a report works on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from math import isclose
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import InputError, suggest
from harness.metrics import all_scores
from harness.store.folder import PREDICTIONS_FILE, SAMPLES_FILE, TRIAL_FILE, RunFolder
from harness.store.records import Audit, Hardware, Trial
from reports import checks, words

Reading = Callable[[Trial], float | None]
"""One figure of a trial; None where it was not measured."""
Output = tuple[np.ndarray, np.ndarray | None]
"""A trial's class numbers on test, and its scores."""


@dataclass(frozen=True)
class Tried:
    """One candidate of a search."""

    values: dict[str, Any]
    trial: Trial | None
    picked: bool

    def score(self, metric: str) -> float | None:
        """On validation."""
        return self.trial.validation_scores.get(metric) if self.trial else None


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
    search: list[Tried]

    @property
    def search_s(self) -> float | None:
        return sum(t.trial.times.fit_s or 0 for t in self.search if t.trial) or None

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

    def count_setting(self, name: str) -> int | None:
        """None for anything but a count: a plug-in may give the name another meaning."""
        value = self.settings.get(name)
        return value if type(value) is int and 0 < value < 2**31 else None

    @property
    def seed_noise_unknown(self) -> bool:
        return len(self.ok) == 1 and not self.deterministic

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
    def __init__(self, folder: RunFolder, earlier: "Results | None" = None) -> None:
        """`earlier` is of the same run with fewer trials. Its finished ones are not read again."""
        self.folder = folder
        self.run = folder.run()
        self._ok: dict[str, Trial] = earlier._ok if earlier else {}
        self._outputs: dict[str, Output] = earlier._outputs if earlier else {}
        checks.check_run(self.run, folder.run_file)
        self.suite = self.run.suite
        self.labels = self.run.labels
        self.configs: list[Config] = []
        for config in self.run.configs:
            # A trial that several seeds share is one observation.
            keys = dict.fromkeys(config.trials.values())
            trials = [trial for key in keys if (trial := self._trial(key))]
            search = []
            for candidate in config.search:
                trial = self._trial(candidate.trial)
                picked = candidate.trial in keys and trial is not None and trial.status == "ok"
                search.append(Tried(candidate.values, trial, picked))
            self.configs.append(
                Config(
                    config.name,
                    config.method,
                    config.settings,
                    config.deterministic,
                    ok=[trial for trial in trials if trial.status == "ok"],
                    failed=[trial for trial in trials if trial.status == "failed"],
                    pending=len(keys) - len(trials) + sum(not t.trial for t in search),
                    search=search,
                )
            )
        self.finished = [config for config in self.configs if config.ok]
        self.baseline = self.config(self.suite.baseline or self.configs[0].name)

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
        texts = ["text", *(["pair"] if "pair" in examples else []), "label"]
        rows = checks.only_test(examples, texts, self._data_file("examples.parquet"))
        return rows[["id", *texts]].astype(dict.fromkeys(texts, str))

    @cached_property
    def truth(self) -> np.ndarray:
        path = self._data_file("examples.parquet")
        return checks.class_numbers(self.test["label"], self.labels, path)

    @cached_property
    def audit(self) -> Audit:
        audit = self.folder.audit(self.run.data)
        checks.check_audit(audit, self._data_file("audit.json"))
        return audit

    def trace(self, trial: Trial, column: str) -> np.ndarray:
        """Rows of elapsed seconds and a sampled reading."""
        path = self.folder.trial_dir(trial.key) / SAMPLES_FILE
        samples = checks.readings(self.folder.samples(trial.key), ["elapsed_s", column], path)
        return samples[~np.isnan(samples).any(1)]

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

    def _trial(self, key: str) -> Trial | None:
        if key in self._ok:
            return self._ok[key]
        if trial := self.folder.trial(key):
            checks.check_trial(trial, key, self.run, self.folder.trial_dir(key) / TRIAL_FILE)
            if trial.status == "ok":
                self._ok[key] = trial
        return trial

    def _data_file(self, name: str) -> Path:
        return self.folder.data_dir(self.run.data) / name

    def _output(self, trial: Trial) -> Output:
        if trial.key not in self._outputs:
            self._outputs[trial.key] = self._read_output(trial)
        return self._outputs[trial.key]

    def _read_output(self, trial: Trial) -> Output:
        path = self.folder.trial_dir(trial.key) / PREDICTIONS_FILE
        rows = checks.only_test(self.folder.predictions(trial.key), ["predicted"], path)
        lined_up = np.array_equal(rows["id"], self.test["id"])
        checks.require(lined_up, path, "its predictions are not for this run's test rows")
        predicted = checks.class_numbers(rows["predicted"], self.labels, path)
        # The summary shows the recorded scores, and the verdict works from the predictions.
        only = self.suite.metric_classes(self.labels)
        for metric, value in all_scores(self.truth, predicted, len(self.labels), only).items():
            recorded = trial.test_scores[metric]
            fault = f"it gives {metric} {value:.6f}, and {TRIAL_FILE} says {recorded:.6f}"
            checks.require(isclose(value, recorded, abs_tol=1e-6), path, fault)
        columns = [f"score_{label}" for label in self.labels]
        if not set(columns) <= set(rows):
            return predicted, None
        scores = checks.readings(rows, columns, path)
        checks.require(not np.isnan(scores).any(), path, "its scores must be finite numbers")
        return predicted, scores.astype(np.float32)


def trained(trial: Trial) -> bool:
    """False for predictions that were made elsewhere, on hardware that the run does not know."""
    return trial.status == "failed" or trial.times.fit_s is not None


def device_name(hardware: Hardware) -> str:
    """Two trials are on the same device when this is the same."""
    if hardware.device == "cuda":
        return hardware.name
    return f"{hardware.name}, {words.counted(hardware.threads, 'thread')}"


def distinct(values: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(value for value in values if value))
