"""Reasons to doubt a verdict. Most concern the baseline, on which every comparison rests."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.metrics import score
from harness.store.records import Trial
from reports import words
from reports.notices import collapsed_seeds, unintended_collapses
from reports.results import Config, Results
from reports.verdict import searches
from reports.verdict.compare import Comparison, engine_reference, off_engine


@dataclass(frozen=True)
class Flag:
    kind: str
    text: str


def flags(results: Results, comparisons: list[Comparison]) -> Iterator[Flag]:
    if results.suite.data.note:
        yield Flag("data_note", results.suite.data.note)
    yield from _baseline_failures(results)
    for config in results.finished:
        for text in searches.at_the_edge(config, results.suite.metric):
            yield Flag("search_edge", text)
    if comparisons:
        yield from (Flag("search_unequal", text) for text in searches.unequal(results))
        yield from _weak_baseline(results, comparisons)
        yield from _unfinished_losers(results, comparisons)
        yield from _easy_matches(results, comparisons)
        yield from _measurement(results)


def _baseline_failures(results: Results) -> Iterator[Flag]:
    baseline = results.baseline
    seeds = words.counted(len(baseline.ok) + len(baseline.failed), "seed")
    if baseline.failed:
        text = f"The baseline, {baseline.name}, failed on {len(baseline.failed)} of {seeds}."
        yield Flag("baseline_failed", text + (" Only the rest count." if baseline.ok else ""))
    if collapsed := collapsed_seeds(results, baseline):
        yield Flag(
            "baseline_collapsed",
            f"The baseline, {baseline.name}, collapsed to one class on {len(collapsed)} of "
            f"{seeds}, so matching it shows little.",
        )


def _weak_baseline(results: Results, comparisons: list[Comparison]) -> Iterator[Flag]:
    baseline = results.baseline
    if better := [c.config for c in comparisons if c.seed_noise_known and c.largest_loss < 0]:
        yield Flag(
            "baseline_beaten",
            f"The baseline is beaten by {words.listed(better)}. It may be badly tuned, or the "
            "wrong config to compare with.",
        )
    if improving := _seeds_improving(results, baseline):
        yield Flag(
            "baseline_improving",
            f"The baseline was still improving at its last epoch ({improving} of "
            f"{words.counted(len(baseline.ok), 'seed')}). More epochs may raise the bar.",
        )
    elif all(len(trial.epochs) == 1 for trial in baseline.ok):
        yield Flag(
            "baseline_one_epoch", "The baseline trained for one epoch, and may still be improving."
        )


def _unfinished_losers(results: Results, comparisons: list[Comparison]) -> Iterator[Flag]:
    """As a small network is when [defaults] gives it a transformer's rate and epochs."""
    worse = (results.config(c.config) for c in comparisons if c.status == "worse")
    if names := [config.name for config in worse if _seeds_improving(results, config)]:
        yield Flag(
            "loser_improving",
            f"Worse, but still improving at the last epoch: {words.listed(names)}. More epochs or "
            "a higher learning rate may narrow the gap.",
        )


def baseline_is_trivial(results: Results) -> bool:
    """Then a model that has learnt nothing is within the margin."""
    _, constant = best_constant(results)
    return constant >= (results.baseline.mean(results.score) or 0) - results.suite.margin


def best_constant(results: Results) -> tuple[str, float]:
    """The label that scores best when it is given to every test row, and its score."""
    classes = len(results.labels)
    true = np.bincount(results.truth, minlength=classes)
    scores = score(
        results.suite.metric,
        np.diag(true),
        np.broadcast_to(true, (classes, classes)),
        np.eye(classes) * true.sum(),
        results.suite.metric_classes(results.labels),
    )
    return results.labels[scores.argmax()], float(scores.max())


def _easy_matches(results: Results, comparisons: list[Comparison]) -> Iterator[Flag]:
    """Ways to be within the margin without having learnt the task."""
    if baseline_is_trivial(results):
        label, constant = best_constant(results)
        yield Flag(
            "baseline_trivial",
            f"Always answering {label} scores {words.score(constant)}, which comes within the "
            "margin of the baseline. Train a better baseline, or choose another metric or margin.",
        )
    standing = (results.config(c.config) for c in comparisons if c.status != "worse")
    if collapsed := [config.name for config in standing if unintended_collapses(results, config)]:
        text = f"{words.listed(collapsed)} collapsed to one class on at least one seed."
        yield Flag("collapsed", text)
    test = results.audit.splits["test"]
    if (leaked := (test.also_in_train or 0) / test.rows) > results.suite.margin:
        yield Flag(
            "test_in_train",
            f"{words.share(leaked)} of the test texts are also in train, which favours a config "
            "that memorises.",
        )


def _seeds_improving(results: Results, config: Config) -> int:
    """0 unless they are half of its seeds or more."""
    count = sum(_still_improving(trial, results.suite.metric) for trial in config.ok)
    return count if 2 * count >= len(config.ok) else 0


def _still_improving(trial: Trial, metric: str) -> bool:
    curve = [epoch.scores[metric] for epoch in trial.epochs]
    return len(curve) > 1 and curve[-1] > max(curve[:-1])


def _measurement(results: Results) -> Iterator[Flag]:
    finished = results.finished
    if lone := [c.name for c in finished if c.seed_noise_unknown]:
        yield Flag(
            "one_seed",
            f"Seed noise is unknown for {words.listed(lone)} (one seed). The intervals concerned "
            "cover the choice of test rows alone, and decide nothing.",
        )
    reference = engine_reference(results)
    if reference and (off := [c.name for c in finished if off_engine(results, c)]):
        yield Flag(
            "other_engine",
            f"No verdict on time or memory for {words.listed(off)}: both the method and the "
            f"engine differ from those of {reference.name}.",
        )
    if disturbed := [c.name for c in finished if any(trial.usage.disturbed for trial in c.ok)]:
        yield Flag("disturbed", f"The costs of {words.listed(disturbed)} may be off.")
    if pending := sum(config.pending for config in results.configs):
        yield Flag("unfinished", f"The run is unfinished: {words.counted(pending, 'trial')} to go.")
