"""Train a suite in rounds of seeds, until the gate has decided on every config."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, count, islice

from bench.progress import Display
from harness.data.examples import Dataset
from harness.running.job import Job
from harness.running.manifest import describe_run
from harness.running.plan import Plan
from harness.running.runner import execute
from harness.store.folder import RunFolder, write_record
from harness.suite.schema import Study
from reports.build import write_summary
from reports.gate.baseline_file import Baseline
from reports.gate.change import LEAST_SEEDS
from reports.gate.result import GateResult
from reports.gate.rows import Data
from reports.results import Results


def seeds_to_plan(baseline: Baseline, study: Study, max_seeds: int) -> list[int]:
    """The baseline's, and if they are too few the suite's and then the next numbers."""
    own = dict.fromkeys(seed for config in baseline.configs for seed in config.seeds)
    known = [*dict.fromkeys([*own, *study.seeds])]
    fresh = (n % 2**32 for n in count(max(known) + 1) if n % 2**32 not in known)
    return [*islice(chain(known, fresh), max(max_seeds, len(own)))]


def data_of(dataset: Dataset) -> Data:
    train, test = ((dataset.rows["split"] == split).to_numpy() for split in ("train", "test"))
    labels = dataset.rows["label"].to_numpy()
    return Data(dataset.labels, dataset.keys[train], dataset.keys[test], labels[test])


def queues_of(plan: Plan, baseline: Baseline, max_seeds: int) -> dict[str, list[Job]]:
    """By config, every trial that it may need, with its seeds in the baseline first."""
    queues: dict[str, list[Job]] = {}
    for config in baseline.configs:
        jobs = [job for job in plan.jobs if job.config == config.name]
        queues[config.name] = sorted(jobs, key=lambda j: j.seed not in config.seeds)[:max_seeds]
    return queues


def train_until_decided(
    plan: Plan,
    folder: RunFolder,
    baseline: Baseline,
    max_seeds: int,
    judge: Callable[[Results], GateResult],
    progress: bool,
) -> GateResult:
    """The caller holds the lock of `folder`, which is empty."""
    queues = queues_of(plan, baseline, max_seeds)
    # Three seeds come in any case, unless the baseline has fewer and they may prove identical.
    taken = {
        config.name: 1 if config.deterministic else min(len(config.seeds), LEAST_SEEDS)
        for config in baseline.configs
    }
    failed: set[str] = set()
    while True:
        wanted = {(name, job.seed) for name in queues for job in queues[name][: taken[name]]}
        jobs = [job for job in plan.jobs if (job.config, job.seed) in wanted]
        # `execute` would try a failed trial again, and one crash must not be forgotten.
        runnable = [job for job in jobs if job.key not in failed]
        with Display(plan.suite.study.metric, lambda: None, quiet=not progress) as display:
            execute(replace(plan, jobs=runnable), folder, False, display)
        _record(replace(plan, jobs=jobs), folder)

        results = Results(folder)
        failed = {trial.key for config in results.configs for trial in config.failed}
        result = judge(results)
        open_ = [
            r for r in result.rulings if r.wants_more and taken[r.config] < len(queues[r.config])
        ]
        if not open_:
            write_summary(folder)
            return result
        for ruling in open_:
            taken[ruling.config] += 1


def _record(plan: Plan, folder: RunFolder) -> None:
    run = describe_run(plan, folder, None, False)
    run.suite = run.suite.model_copy(update={"seeds": [*dict.fromkeys(j.seed for j in plan.jobs)]})
    write_record(folder.run_file, run)
