"""`bench run`."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.progress import Display
from harness.running import ledger, search
from harness.running.job import family
from harness.running.plan import Plan, open_plan
from harness.running.runner import ended_trials, execute, what_changed
from harness.store.folder import RunFolder
from harness.store.records import Trial
from harness.suite.load import load_suite
from reports.build import Report, build_report, write_summary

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
class DryRun:
    path: Path
    trials: pd.DataFrame
    """config, seed, method, device, steps, model_bytes, status."""
    disk_bytes: int
    """The most that the trials still to run will take at one time."""
    free_bytes: int
    notes: list[str]


def run(
    suite: str | Path,
    *,
    data: str | Path | None = None,
    out: str | Path | None = None,
    set: Sequence[str] = (),
    only: Sequence[str] = (),
    device: str = "auto",
    threads: int | None = None,
    dry_run: bool = False,
    progress: bool = True,
) -> RunResult | DryRun:
    """Train what the run folder lacks, then report. The arguments are the command's options."""
    loaded = load_suite(suite, set, data)
    folder = RunFolder(out or Path("runs") / loaded.study.name)
    ledger.earlier_run(folder)  # refuse a wrong folder before the slow part
    display = Display(loaded.study.metric, lambda: write_summary(folder), quiet=not progress)
    with display, open_plan(loaded, only, device, threads) as plan:
        if dry_run:
            return describe(plan, folder)
        for note in plan.dataset.notes:
            display.say(note)
        with ledger.locked(folder):
            failed = execute(plan, folder, bool(only), display)
            display.status("Writing the report")
            return RunResult(folder.path, build_report(folder), failed)


def describe(plan: Plan, folder: RunFolder) -> DryRun:
    finished = ended_trials(plan, folder)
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
    passing = max((job.inspection.passing_bytes for job in pending), default=0)
    disk = sum(models) + passing + len(pending) * scores * BYTES_PER_SCORE
    place = folder.path.resolve()
    free = shutil.disk_usage(next(p for p in (place, *place.parents) if p.exists())).free
    notes = plan.dataset.notes + what_changed(pending, folder, ledger.earlier_run(folder))
    return DryRun(folder.path, trials, int(disk), free, notes)
