"""For each test row: who gets it wrong, whether they agree, and which rules fire on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from harness.errors import InputError
from reports.errors.rules import Rules
from reports.notices import collapsed_seeds
from reports.results import Config, Results

CONFIDENT = 0.9


@dataclass(frozen=True, eq=False)
class Analysis:
    """Arrays run over test rows."""

    results: Results
    configs: list[Config]
    causes: list[str]
    fired: np.ndarray
    """(row, cause)"""
    predicted: np.ndarray
    """(config, row), of each config's best seed on validation."""
    shared: np.ndarray
    """All of those are wrong."""
    same_label: np.ndarray
    """All of those give the same wrong label."""
    likely_label_error: np.ndarray
    disagreements: dict[Config, np.ndarray]
    """No seed of the config gives a label that any seed of the baseline gives."""

    @property
    def cause(self) -> np.ndarray:
        """The number of the first cause that holds."""
        return self.fired.argmax(1)


def pick_configs(results: Results, patterns: Sequence[str]) -> list[Config]:
    """By name or glob. With none given, all that finished and predict more than one class."""
    if not patterns:
        return [
            c for c in results.finished if results.chosen(c).seed not in collapsed_seeds(results, c)
        ]
    picked = set()
    for pattern in patterns:
        named = [config for config in results.configs if config.name == pattern]
        matched = named or [c for c in results.configs if fnmatchcase(c.name, pattern)]
        matched = matched or [results.config(pattern)]  # raises, with the nearest name
        if not any(config.ok for config in matched):
            raise InputError(
                f"'{pattern}' has no finished trial whose errors could be analysed. "
                "Train it with `bench run`, or choose another config."
            )
        picked.update(matched)
    return [config for config in results.finished if config in picked]


def analyse(results: Results, configs: list[Config], rules: Rules) -> Analysis:
    predicted = results.chosen_predicted(configs)
    shared = (predicted != results.truth).all(0)
    same_label = shared & (predicted == predicted[0]).all(0)
    baseline = results.baseline
    return Analysis(
        results,
        configs,
        rules.causes,
        rules.fire(whole_texts(results.test)),
        predicted,
        shared,
        same_label,
        same_label & _all_confident(results, configs, predicted[0]),
        {
            config: ~(results.predicted(config)[:, None] == results.predicted(baseline)).any((0, 1))
            for config in configs
            if baseline.ok and config is not baseline
        },
    )


def whole_texts(rows: pd.DataFrame) -> list[str]:
    return (rows["text"] + "\n" + rows["pair"] if "pair" in rows else rows["text"]).tolist()


def _all_confident(results: Results, configs: list[Config], label: np.ndarray) -> np.ndarray:
    """Every seed gives `label`, and each config that has probabilities is sure of it on average.

    It takes two models at least, and one config with probabilities.
    """
    agreed = np.ones(len(label), bool)
    any_probabilities = False
    for config in configs:
        agreed &= (results.predicted(config) == label).all(0)
        scores = [
            found for trial in config.ok if (found := results.class_scores(trial)) is not None
        ]
        if scores and _are_probabilities(mean := np.mean(scores, axis=0)):
            agreed &= mean[np.arange(len(label)), label] >= CONFIDENT
            any_probabilities = True
    models = {trial.key for c in configs for trial in (c.ok[:1] if c.deterministic else c.ok)}
    return agreed & (any_probabilities and len(models) > 1)


def _are_probabilities(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(1), 1, atol=0.02))
