"""`bench gate`."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Unpack, overload

from bench.arguments import check_tolerance
from bench.commands.run import Accelerators, DryRun, Options, describe
from bench.progress import Display
from bench.rounds import data_of, queues_of, seeds_to_plan, train_until_decided, with_seeds
from harness.errors import InputError
from harness.running import ledger
from harness.running.places import Where
from harness.running.plan import open_plan
from harness.store.folder import RunFolder
from harness.suite.load import Suite, load_suite
from harness.suite.overrides import as_list, chosen
from reports.gate.baseline_file import Baseline, read_baseline
from reports.gate.change import DEFAULT_MAX_SEEDS, LEAST_SEEDS, MOST_SEEDS
from reports.gate.outputs import write_result, write_stopped
from reports.gate.result import GateResult, judge
from reports.gate.rows import SharedRows
from reports.gate.ruling import missing
from reports.results import Results


class GateOptions(Options, total=False):
    tolerance: float | None
    max_seeds: int
    max_time_ratio: float | None
    max_memory_ratio: float | None
    markdown: str | Path | None
    junit: str | Path | None
    accelerator: Accelerators


@overload
def gate(
    suite: str | Path,
    baseline: str | Path,
    *,
    dry_run: Literal[False] = False,
    **options: Unpack[GateOptions],
) -> GateResult: ...
@overload
def gate(
    suite: str | Path,
    baseline: str | Path,
    *,
    dry_run: Literal[True],
    **options: Unpack[GateOptions],
) -> DryRun: ...
@overload
def gate(
    suite: str | Path, baseline: str | Path, *, dry_run: bool, **options: Unpack[GateOptions]
) -> GateResult | DryRun: ...
def gate(
    suite: str | Path,
    baseline: str | Path,
    *,
    tolerance: float | None = None,
    max_seeds: int = DEFAULT_MAX_SEEDS,
    max_time_ratio: float | None = None,
    max_memory_ratio: float | None = None,
    markdown: str | Path | None = None,
    junit: str | Path | None = None,
    only: Sequence[str] = (),
    data: str | Path | None = None,
    out: str | Path | None = None,
    set: Sequence[str] = (),
    device: str = "auto",
    threads: int | None = None,
    ray: str | None = None,
    accelerator: Accelerators = None,
    dry_run: bool = False,
    progress: bool = True,
) -> GateResult | DryRun:
    """Train `suite` afresh, or read it if it is a run folder, and judge it against a baseline.

    The result is true if the gate passed. The arguments are the command's options.
    """
    limits = {"time": max_time_ratio, "memory": max_memory_ratio}
    if dry_run:
        markdown = junit = None
    with _stopped_unless_done(markdown, junit, inputs=[suite, baseline, data]) as files:
        _check_numbers(tolerance, max_seeds, limits)
        terms = _Terms(read_baseline(Path(baseline)), only, tolerance, limits)
        if (folder := RunFolder(suite)).run_file.exists():
            options: dict[str, object] = {"data": data, "out": out, "set": set, "threads": threads}
            options |= {"dry-run": dry_run, "ray": ray, "accelerator": accelerator}
            _check_unused(options | {"device": device != "auto"}, folder)
            results = Results(folder)
            result = terms.judge(results, [config.name for config in results.configs])
        else:
            loaded = load_suite(suite, as_list(set), data)
            where = Where(device, threads, ray, _one_accelerator(accelerator))
            trained = _train(loaded, terms, max_seeds, out, where, dry_run, progress)
            if isinstance(trained, DryRun):
                return trained
            result = trained
    write_result(result, *files)
    return result


@dataclass(frozen=True)
class _Terms:
    whole_baseline: Baseline
    only: Sequence[str]
    tolerance: float | None
    limits: Mapping[str, float | None]

    @property
    def baseline(self) -> Baseline:
        configs = {config.name: config for config in self.whole_baseline.configs}
        kept = [configs[name] for name in chosen([*configs], self.only, "the baseline")]
        return self.whole_baseline.model_copy(update={"configs": kept})

    def judge(self, results: Results, names: Sequence[str]) -> GateResult:
        known = [config.name for config in self.whole_baseline.configs]
        ungated = [name for name in names if name not in known]
        return judge(self.baseline, results, self.tolerance, self.limits, ungated)


def _train(
    suite: Suite,
    terms: _Terms,
    max_seeds: int,
    out: str | Path | None,
    where: Where,
    dry_run: bool,
    progress: bool,
) -> GateResult | DryRun:
    baseline, study = terms.baseline, suite.study
    names = [config.name for config in suite.configs]
    gated = [glob.escape(config.name) for config in baseline.configs if config.name in names]
    if not gated:
        rulings = [missing(config.name) for config in baseline.configs]
        return GateResult(study.name, terms.tolerance or study.margin, rulings)
    study = study.model_copy(update={"seeds": seeds_to_plan(baseline, study, max_seeds)})
    say = Display(study.metric, lambda: None, quiet=not progress).say
    with (
        _empty_folder(out) as folder,
        open_plan(replace(suite, study=study), gated, where, say) as plan,
    ):
        SharedRows(baseline.data, data_of(plan.dataset), study)  # refuse before any training
        if dry_run:
            return describe(with_seeds(plan, queues_of(plan, baseline, max_seeds)), folder)
        for note in plan.dataset.notes:
            say(note)
        with ledger.locked(folder):
            if folder.run_file.exists():
                raise InputError(f"Another run has just used {folder.path}. Try again.")
            result = train_until_decided(
                plan, folder, baseline, max_seeds, lambda run: terms.judge(run, names), progress
            )
    return result if out else replace(result, path=None)


@contextmanager
def _empty_folder(out: str | Path | None) -> Iterator[RunFolder]:
    """Never one with trials: they could be taken for new ones, and must stay as they are."""
    if not out:
        with TemporaryDirectory(prefix="finetune-bench-") as scratch:
            yield RunFolder(scratch)
    elif ledger.earlier_run(RunFolder(out)) is None:
        yield RunFolder(out)
    else:
        places = (Path(out, "gates", str(number)) for number in count(1))
        yield RunFolder(next(place for place in places if not place.exists()))


@contextmanager
def _stopped_unless_done(
    markdown: str | Path | None, junit: str | Path | None, inputs: Sequence[str | Path | None]
) -> Iterator[tuple[Path | None, Path | None]]:
    files = Path(markdown) if markdown else None, Path(junit) if junit else None
    taken = [Path(path).resolve() for path in inputs if path]
    for file in filter(None, files):
        if file.resolve() in taken:
            raise InputError(f"{file} is given twice, and would be overwritten. Choose another.")
        taken.append(file.resolve())
    write_stopped("It was interrupted, or is still running.", *files)
    try:
        yield files
    except InputError as error:
        write_stopped(str(error), *files)
        raise


def _check_numbers(
    tolerance: float | None, max_seeds: int, limits: Mapping[str, float | None]
) -> None:
    check_tolerance(tolerance)
    if not LEAST_SEEDS <= max_seeds <= MOST_SEEDS:
        raise InputError(
            f"--max-seeds {max_seeds} is out of range. Give {LEAST_SEEDS} to {MOST_SEEDS:,}: "
            "fewer seeds say too little of their noise."
        )
    for cost, limit in limits.items():
        if limit is not None and not (isfinite(limit) and limit > 0):
            raise InputError(
                f"--max-{cost}-ratio {limit:g} is no ratio. Give a multiple of the baseline's "
                f"{cost}: 1.5 allows half as much again."
            )


def _one_accelerator(accelerator: Accelerators) -> str | None:
    kinds = as_list(accelerator or ())
    if len(kinds) > 1:
        raise InputError("A gate judges one run. Give one --accelerator, and gate each in turn.")
    return next(iter(kinds), None)


def _check_unused(options: Mapping[str, object], folder: RunFolder) -> None:
    if given := [f"--{name}" for name, value in options.items() if value]:
        raise InputError(
            f"{folder.path} is a finished run, so {' and '.join(given)} would change nothing. "
            "Give the suite to train afresh."
        )
