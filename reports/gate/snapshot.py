"""Make a baseline from a finished run, and say what will make it hard to gate against."""

from collections.abc import Iterator, Sequence
from math import ceil, floor, log10

import numpy as np
import pandas as pd

from harness.errors import InputError
from reports import words
from reports.gate import baseline_file as file
from reports.gate.change import DEFAULT_MAX_SEEDS, LEAST_SEEDS, MOST_SEEDS, POWER, chance_to_pass
from reports.gate.facts import facts_of
from reports.gate.limits import spent_by
from reports.gate.rows import Data
from reports.notices import unintended_collapses
from reports.results import Config, Results
from reports.tables.summary import metric_name
from reports.tables.table import Column, Table


def snapshot(results: Results, configs: Sequence[Config]) -> file.Baseline:
    # The seeds that survived are no fair sample of a config that sometimes fails.
    if unfit := [c.name for c in configs if c.failed or c.pending or not c.ok]:
        raise InputError(
            f"{results.folder.path} has failed or unfinished trials of {words.listed(unfit)}. "
            "Finish them with `bench run`, or choose other configs with --only."
        )
    data = Data.of(results)
    known = pd.Series(data.test_hashes).drop_duplicates()
    known = known[known.isin(data.train_hashes)]
    return file.Baseline(
        format="finetune-bench baseline",
        format_version=file.FORMAT_VERSION,
        suite=results.suite.name,
        metric=results.suite.metric,
        metric_labels=results.suite.metric_labels,
        configs=[_config(results, config) for config in configs],
        data=file.BaselineData(
            labels=data.labels,
            train_rows=len(data.train_hashes),
            test_hashes=file.hashes_text(data.test_hashes),
            test_labels=file.numbers_text(data.truth),
            also_in_train=file.hashes_text(known.to_numpy()) or None,
        ),
    )


def _config(results: Results, config: Config) -> file.BaselineConfig:
    trials = [
        file.BaselineTrial(seed=trial.seed, spent=spent_by(trial), predicted=file.numbers_text(row))
        for trial, row in zip(config.ok, results.predicted(config), strict=True)
    ]
    return file.BaselineConfig(
        name=config.name,
        deterministic=config.deterministic,
        facts=facts_of(config.ok[0]),
        trials=trials,
    )


def baseline_table(results: Results, configs: Sequence[Config], tolerance: float) -> Table:
    """Its notes are the warnings."""
    rows, warnings = [], []
    for config in configs:
        deviation = 0.0 if config.deterministic else config.sd(results.score)
        needed = None if deviation is None else _seeds_needed(deviation, tolerance)
        rows.append(
            {
                "config": config.name,
                "seeds": len(config.ok),
                "score": config.mean(results.score),
                "score_sd": None if config.deterministic else deviation,
                "seeds_needed": 1 if config.deterministic else needed,
            }
        )
        texts = [*_on_noise(config, deviation, needed, tolerance), *_on_trials(results, config)]
        warnings += [f"{config.name}: {text}" for text in texts]
    if len(results.truth) * tolerance <= 1:
        warnings.append(
            f"One test row in {len(results.truth):,} is worth about the tolerance or more, so a "
            "single changed prediction can fail the gate. Add test rows, or raise the tolerance."
        )
    columns = [
        Column("config", "config"),
        Column("seeds", "seeds", words.count),
        Column("score", metric_name(results), words.score, sd="score_sd"),
        Column("seeds_needed", "seeds needed", words.count),
    ]
    test_rows = words.counted(len(results.truth), "test row")
    caption = (
        f"Means over seeds (± standard deviation) on {test_rows}. With the seeds needed, a "
        f"harmless change passes a tolerance of {tolerance:g} at least {POWER:.0%} of the time."
    )
    data = pd.DataFrame(rows).astype({"score_sd": float, "seeds_needed": "Int64"})
    return Table("baseline", f"{results.suite.name}: baseline", data, columns, caption, warnings)


def _seeds_needed(deviation: float, tolerance: float) -> int | None:
    counts = range(2, MOST_SEEDS + 1)
    return next((n for n in counts if chance_to_pass(deviation, n, tolerance) >= POWER), None)


def _on_noise(
    config: Config, deviation: float | None, needed: int | None, tolerance: float
) -> Iterator[str]:
    seeds = len(config.ok)
    if deviation is None:
        yield f"one seed leaves its seed noise unknown. Run {LEAST_SEEDS} seeds or more."
    elif (chance := chance_to_pass(deviation, seeds, tolerance)) < POWER:
        wider = next(
            each
            for each in map(_rounded_up, np.geomspace(tolerance, 10 * deviation, 400))
            if chance_to_pass(deviation, seeds, each) >= POWER
        )
        more = f"{needed} seeds" if needed else f"More than {MOST_SEEDS:,} seeds"
        option = f", with --max-seeds {needed}" if (needed or 0) > DEFAULT_MAX_SEEDS else ""
        yield (
            f"seed noise (deviation {words.score(deviation)}) is too large for a tolerance of "
            f"{tolerance:g}. A harmless change would pass about {chance:.0%} of the time. "
            f"{more} would do{option}; so would a tolerance of {wider:g}."
        )


def _on_trials(results: Results, config: Config) -> Iterator[str]:
    if seeds := unintended_collapses(results, config):
        yield (
            f"{words.counted(len(seeds), 'seed')} collapsed, giving every test row one class, so "
            "a broken config could pass. Try another learning rate or more epochs."
        )
    if any(trial.usage.disturbed for trial in config.ok):
        yield "other work disturbed its timing, so a time limit will be too lax."


def _rounded_up(number: float) -> float:
    """To two significant digits."""
    step = 10 ** (floor(log10(number)) - 1)
    return ceil(number / step) * step
