"""What a reader must know before trusting a row: nothing is dropped in silence."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

import numpy as np

from harness.store.records import Trial
from reports import words
from reports.results import Config, Results, distinct

_FAILURES = {
    "out_of_memory": "out of memory",
    "nan": "the loss became NaN",
    "timeout": "timed out",
    "crash": "crashed",
}


def notices(results: Results) -> list[str]:
    return [
        *filter(None, [results.suite.data.note]),
        *_by_text(results.configs, _failure),
        *_failed_candidates(results),
        *_unfinished(results),
        *_by_text(results.configs, _engine_note),
        *_disturbances(results),
        *_by_text(results.finished, _resumed),
        *_collapsed(results),
        *_twins(results),
    ]


def collapsed_seeds(results: Results, config: Config) -> list[int]:
    """The seeds that give every test row the same class."""
    if not config.ok or np.ptp(results.truth) == 0:
        return []
    constant = np.ptp(results.predicted(config), axis=1) == 0
    return [
        trial.seed for trial, is_constant in zip(config.ok, constant, strict=True) if is_constant
    ]


def unintended_collapses(results: Results, config: Config) -> list[int]:
    return [] if config.method == "majority" else collapsed_seeds(results, config)


def _seeds(seeds: list[int]) -> str:
    return f"seed{'s' if len(seeds) > 1 else ''} {words.listed(seeds)}"


def _by_text(configs: list[Config], says: Callable[[Trial], Iterable[str]]) -> Iterator[str]:
    """Each distinct statement once, with the configs and seeds that it holds for."""
    holders: dict[str, dict[Config, list[int]]] = defaultdict(lambda: defaultdict(list))
    for config in configs:
        for trial in config.ok + config.failed:
            for text in says(trial):
                holders[text][config].append(trial.seed)
    for text, seeds in holders.items():
        names = [f"{config.name} ({_seeds(sorted(seeds[config]))})" for config in seeds]
        yield f"{', '.join(names)}: {text}"


def _failure(trial: Trial) -> Iterator[str]:
    if failure := trial.failure:
        message = failure.message.strip().rstrip(".")
        yield f"failed, {_FAILURES[failure.cause]}. {message}. {failure.remedy}"


def _failed_candidates(results: Results) -> Iterator[str]:
    for config in results.configs:
        for tried in config.search:
            if tried.trial and tried.trial.key not in {trial.key for trial in config.failed}:
                for text in _failure(tried.trial):
                    yield f"{config.name} (candidate {words.settings(tried.values)}): {text}"


def _engine_note(trial: Trial) -> Iterator[str]:
    if trial.details.engine_note:
        yield trial.details.engine_note


def _resumed(trial: Trial) -> Iterator[str]:
    if trial.status == "ok" and trial.resumed_after_epoch is not None:
        yield (
            f"interrupted, and continued after epoch {trial.resumed_after_epoch}. Its times "
            "include the earlier epochs, its memory covers only the rest, and it has no energy "
            "figure."
        )


def _disturbances(results: Results) -> Iterator[str]:
    """Reasons that differ only in their figures are told once, or a busy machine fills pages."""
    alike = defaultdict(list)
    for config in results.finished:
        for reason in (reason for trial in config.ok for reason in trial.usage.disturbed):
            alike[_without_figures(reason)].append(reason)

    def says(trial: Trial) -> Iterator[str]:
        for reason in trial.usage.disturbed if trial.status == "ok" else []:
            first, *others = distinct(alike[_without_figures(reason)])
            yield f"the cost figures may be off. {'For example: ' if others else ''}{first}"

    return _by_text(results.finished, says)


def _without_figures(text: str) -> str:
    return re.sub(r"[\d.,]+", "", text)


def _unfinished(results: Results) -> Iterator[str]:
    if waiting := [config for config in results.configs if config.pending]:
        trials = words.counted(sum(config.pending for config in waiting), "trial")
        yield f"Not run yet: {trials} of {words.listed(config.name for config in waiting)}."


def _collapsed(results: Results) -> Iterator[str]:
    constant = set()
    for config in results.finished:
        seeds = set(unintended_collapses(results, config))
        constant |= {trial.key for trial in config.ok if trial.seed in seeds}

    def says(trial: Trial) -> Iterator[str]:
        if trial.key in constant:
            remedy = "another learning rate or more epochs" if trial.epochs else "other settings"
            remedy = "calibrate = true" if trial.settings.get("calibrate") is False else remedy
            yield (
                f"collapsed, giving every test row one class. The means include this. Try {remedy}."
            )

    return _by_text(results.finished, says)


def _twins(results: Results) -> Iterator[str]:
    """Different configs with identical outputs are usually one model trained twice."""

    def same_outputs(one: Trial, other: Trial) -> bool:
        scores, other_scores = results.class_scores(one), results.class_scores(other)
        return (
            one.test_scores == other.test_scores
            and scores is not None
            and other_scores is not None
            and np.array_equal(scores, other_scores)
        )

    for one, other in combinations(results.finished, 2):
        if same_outputs(one.ok[0], other.ok[0]):
            yield (
                f"{one.name} and {other.name} give identical scores on every test row, so they "
                "are one model: the settings in which they differ had no effect."
            )
