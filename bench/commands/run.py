"""`bench run`."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack, overload

import pandas as pd

from bench.progress import Display
from harness.errors import InputError
from harness.running import ledger, search
from harness.running.job import family
from harness.running.places import Where
from harness.running.plan import Plan, open_plan, open_site
from harness.running.runner import Runner, finished_trials, what_changed
from harness.store.folder import RunFolder
from harness.store.records import Trial
from harness.suite.load import Suite, load_suite
from harness.suite.overrides import as_list
from reports.build import Report, Summary, build_report

if TYPE_CHECKING:
    from reports.devices.build import DeviceReport

BYTES_PER_SCORE = 5


@dataclass(frozen=True)
class RunResult:
    path: Path
    report: Report
    failed: list[Trial]
    """Of the trials that this call was asked for."""

    @property
    def summary(self) -> pd.DataFrame:
        return self.report.summary


@dataclass(frozen=True)
class ComparedRuns:
    """What several accelerators give."""

    runs: dict[str, RunResult]
    comparison: "DeviceReport"

    @property
    def failed(self) -> list[Trial]:
        return [trial for run in self.runs.values() for trial in run.failed]

    @property
    def summary(self) -> pd.DataFrame:
        return self.comparison.summary


@dataclass(frozen=True)
class DryRun:
    path: Path
    trials: pd.DataFrame
    """config, seed, method, device, steps, model_bytes, status."""
    disk_bytes: int
    """The most that the trials still to run will take at one time."""
    free_bytes: int
    notes: list[str]


class Options(TypedDict, total=False):
    """For type checkers: the options of `run` and `gate` that do not change what they return."""

    data: str | Path | None
    out: str | Path | None
    set: Sequence[str]
    only: Sequence[str]
    device: str
    threads: int | None
    ray: str | None
    progress: bool


Accelerators = str | list[str] | tuple[str, ...] | None


@overload
def run(
    suite: str | Path,
    *,
    accelerator: str | None = None,
    dry_run: Literal[False] = False,
    **options: Unpack[Options],
) -> RunResult: ...
@overload
def run(
    suite: str | Path,
    *,
    accelerator: Accelerators,
    dry_run: Literal[False] = False,
    **options: Unpack[Options],
) -> RunResult | ComparedRuns: ...
@overload
def run(
    suite: str | Path,
    *,
    accelerator: Accelerators = None,
    dry_run: Literal[True],
    **options: Unpack[Options],
) -> DryRun: ...
@overload
def run(
    suite: str | Path,
    *,
    accelerator: Accelerators = None,
    dry_run: bool,
    **options: Unpack[Options],
) -> RunResult | ComparedRuns | DryRun: ...
def run(
    suite: str | Path,
    *,
    data: str | Path | None = None,
    out: str | Path | None = None,
    set: Sequence[str] = (),
    only: Sequence[str] = (),
    device: str = "auto",
    threads: int | None = None,
    ray: str | None = None,
    accelerator: Accelerators = None,
    dry_run: bool = False,
    progress: bool = True,
) -> RunResult | ComparedRuns | DryRun:
    """Train what the run folder lacks, then report. The arguments are the command's options.

    With several accelerators there is a run for each, and their comparison.
    """
    loaded, kinds = load_suite(suite, set, data), [*dict.fromkeys(as_list(accelerator or ()))]
    where = Where(device, threads, ray, next(iter(kinds), None))
    default = Path("runs") / loaded.study.name
    if len(kinds) < 2:
        return _run_one(loaded, only, where, RunFolder(out or default), dry_run, progress)

    def home(name: str) -> Path:
        name = re.sub(r"\W+", "-", name).strip("-")
        return Path(out, name) if out else Path(f"{default}-{name}")

    folders = {kind: RunFolder(home(kind)) for kind in kinds}
    _check_kinds(loaded, only, where, folders, progress)
    results = {
        kind: _run_one(loaded, only, replace(where, accelerator=kind), folder, dry_run, progress)
        for kind, folder in folders.items()
    }
    if plans := [result for result in results.values() if isinstance(result, DryRun)]:
        return DryRun(
            home("devices").parent,
            pd.concat([plan.trials for plan in plans], ignore_index=True),
            sum(plan.disk_bytes for plan in plans),
            plans[0].free_bytes,
            [*dict.fromkeys(note for plan in plans for note in plan.notes)],
        )
    from reports.devices.build import build_comparison  # it imports matplotlib

    runs = {kind: result for kind, result in results.items() if isinstance(result, RunResult)}
    return ComparedRuns(runs, build_comparison([*folders.values()], (), home("devices")))


def _run_one(
    suite: Suite,
    only: Sequence[str],
    where: Where,
    folder: RunFolder,
    dry_run: bool,
    progress: bool,
) -> RunResult | DryRun:
    ledger.earlier_run(folder)  # refuse a wrong folder before the slow part

    def import_the_report() -> None:
        """It takes seconds, which are free while the workers import, and disturb no trial."""
        if not dry_run:
            import_module("reports.contents")

    with (
        Display(suite.study.metric, Summary(folder).rewrite, quiet=not progress) as display,
        open_plan(suite, only, where, display.say, import_the_report) as plan,
    ):
        if dry_run:
            return describe(plan, folder)
        for note in plan.dataset.notes:
            display.say(note)
        with ledger.locked(folder):
            failed = Runner(folder, suite.study.seeds, bool(only)).execute(plan, display)
            display.status("Writing the report")
            return RunResult(folder.path, build_report(folder), failed)


def _check_kinds(
    suite: Suite, only: Sequence[str], where: Where, folders: dict[str, RunFolder], progress: bool
) -> None:
    """A slip in the last one must not show only after the others have trained."""
    say = Display(suite.study.metric, lambda: None, quiet=not progress).say
    named: dict[str, str] = {}
    for kind, folder in folders.items():
        ledger.earlier_run(folder)
        with open_site(suite, suite.select(only), replace(where, accelerator=kind), say) as (
            site,
            _,
        ):
            site.settle()
        if (other := named.setdefault(device := site.gpu or site.cpu.name, kind)) != kind:
            raise InputError(f"--accelerator {other} and {kind} both mean {device}. Keep one.")


def describe(plan: Plan, folder: RunFolder) -> DryRun:
    finished = finished_trials(plan.jobs, folder)
    jobs = search.expected(plan.jobs, finished)
    trials = pd.DataFrame(
        {
            "config": job.config,
            "seed": job.seed,
            "method": job.method,
            "device": job.hardware.name,
            "steps": job.inspection.steps,
            "model_bytes": job.inspection.model_bytes,
            "status": "finished" if job.key in finished else "to run",
        }
        for job in jobs
    ).astype({"steps": "Int64", "model_bytes": "Int64"})
    pending = [job for job in jobs if job.key not in finished]
    models = {family(job): job.inspection.model_bytes or 0 for job in pending}.values()
    scores = (plan.dataset.rows["split"] != "train").sum() * (len(plan.dataset.labels) + 2)
    passing = sum(nlargest(len(plan.site.places()), (j.inspection.passing_bytes for j in pending)))
    disk = sum(models) + passing + len(pending) * scores * BYTES_PER_SCORE
    place = folder.path.resolve()
    free = shutil.disk_usage(next(p for p in (place, *place.parents) if p.exists())).free
    notes = plan.dataset.notes + what_changed(pending, folder, ledger.earlier_run(folder))
    return DryRun(folder.path, trials, int(disk), free, notes)
