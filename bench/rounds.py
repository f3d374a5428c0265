"""Train a suite in rounds of seeds, until the gate has decided on every config."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, count, islice

from bench.progress import Display
from harness.data.examples import Dataset
from harness.running.plan import Plan
from harness.running.runner import Runner
from harness.store.folder import RunFolder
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


def queues_of(plan: Plan, baseline: Baseline, max_seeds: int) -> dict[str, list[int]]:
    """By config, every seed that it may need, with those in the baseline first."""
    queues: dict[str, list[int]] = {}
    for config in baseline.configs:
        seeds = dict.fromkeys(job.seed for job in plan.jobs if job.config == config.name)
        queues[config.name] = sorted(seeds, key=lambda seed: seed not in config.seeds)[:max_seeds]
    return queues


def with_seeds(plan: Plan, seeds: dict[str, list[int]]) -> Plan:
    """Only these seeds of each config, and any search that they depend on."""
    jobs = [job for job in plan.jobs if job.seed in seeds[job.config] or job.is_candidate]
    study = plan.suite.study.model_copy(update={"seeds": [*dict.fromkeys(j.seed for j in jobs)]})
    return replace(plan, jobs=jobs, suite=replace(plan.suite, study=study))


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
    runner, results = Runner(folder, plan.suite.study.seeds), None
    while True:
        so_far = with_seeds(plan, {name: queues[name][: taken[name]] for name in queues})
        with Display(plan.suite.study.metric, lambda: None, quiet=not progress) as display:
            runner.execute(so_far, display)
        results = Results(folder, results)
        result = judge(results)
        open_ = [
            r for r in result.rulings if r.wants_more and taken[r.config] < len(queues[r.config])
        ]
        if not open_:
            write_summary(folder, results)
            return result
        for ruling in open_:
            taken[ruling.config] += 1
