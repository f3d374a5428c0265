"""From a suite to its trials. Every input is checked here, before anything trains."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.data.examples import Dataset
from harness.data.load import load_dataset
from harness.errors import InputError, suggest
from harness.measure.host import cpu_hardware
from harness.methods import method_named
from harness.methods.base import Inspection, Task
from harness.methods.plugin import plugin_digest
from harness.running.job import Job
from harness.running.workers import Workers
from harness.store.records import Hardware
from harness.suite.configs import Config
from harness.suite.load import Suite
from harness.suite.schema import Study


@dataclass(frozen=True)
class Plan:
    suite: Suite
    selected: list[Config]
    """What `--only` left."""
    dataset: Dataset
    jobs: list[Job]
    """Seed by seed, so that a drift in the machine's speed hits all configs alike.

    A tuned config has every candidate at every seed, and `search` says which of them run.
    """
    workers: Workers

    def stage(self, jobs: list[Job]) -> None:
        fields = {"method", "plugin_file", "settings", "task", "inspection"}
        one_each = {(job.config, repr(job.tuned)): job for job in jobs}.values()
        _ask_each(
            self.workers, "stage", [j.model_dump(mode="json", include=fields) for j in one_each]
        )


@contextmanager
def open_plan(
    suite: Suite, only: Sequence[str] = (), device: str = "auto", threads: int | None = None
) -> Iterator[Plan]:
    selected, cpu = suite.select(only), cpu_hardware(threads)
    with (
        TemporaryDirectory(prefix="finetune-bench-") as scratch,
        Workers(device, cpu.threads, Path(scratch)) as workers,
    ):
        for config in selected:
            workers.start(config.settings.preload)
        dataset = load_dataset(suite.study.data)
        _check_metric_labels(suite.study, dataset.labels)
        task = Task(
            rows_file=Path(scratch) / "rows.parquet",
            labels=dataset.labels,
            rows=dataset.rows["split"].value_counts().to_dict(),
            source_rows=dataset.source_rows,
            hardware=cpu,
            cache=Path(scratch),
        )
        try:
            dataset.rows.to_parquet(task.rows_file)
        except OSError as error:
            raise InputError(
                f"Cannot write the data to {scratch}: {error}. Free some space, or set TMPDIR."
            ) from None
        gpu = _find_gpu(workers, selected, device)
        selected = [c for c in selected if gpu or not c.gpu_only]
        if not selected:
            raise InputError("Every chosen config has gpu_only = true, and no GPU is in use.")
        jobs = _jobs(suite.study, selected, dataset.fingerprint, task, gpu, workers)
        yield Plan(suite, selected, dataset, jobs, workers)


def _find_gpu(workers: Workers, configs: list[Config], device: str) -> dict[str, str] | None:
    users = [config.settings.preload for config in configs if config.settings.uses_gpu]
    if device == "cpu" or (device == "auto" and not users):
        return None
    gpu = workers.ask(users[0] if users else (), "find_gpu")
    if gpu is None and device != "auto":
        raise InputError(
            f"--device {device} was asked for, and torch finds no such GPU. Use --device cpu, "
            "or check that `nvidia-smi` lists the GPU and that torch is a CUDA build."
        )
    return gpu


def _jobs(
    study: Study,
    configs: list[Config],
    fingerprint: str,
    cpu_task: Task,
    gpu: dict[str, str] | None,
    workers: Workers,
) -> list[Job]:
    drafts = []
    for place, seed in enumerate(study.seeds):
        for config, candidate in ((c, each) for c in configs for each in c.candidates):
            if (settings := candidate.settings.for_seed(place)) is None:
                continue
            task, uuid = cpu_task, None
            if gpu and settings.uses_gpu:
                hardware = Hardware(device="cuda", name=gpu["name"], threads=task.hardware.threads)
                task, uuid = task.model_copy(update={"hardware": hardware}), gpu["uuid"]
            request: dict[str, Any] = {
                "method": config.method,
                "plugin_file": config.plugin_file and str(config.plugin_file),
                "settings": settings.model_dump(mode="json"),
                "task": task.model_dump(mode="json"),
            }
            drafts.append((request, config, candidate, seed, uuid))

    distinct = {repr(request): request for request, *_ in drafts}
    answers = dict(zip(distinct, _ask_each(workers, "inspect", [*distinct.values()]), strict=True))
    sources = {
        c.name: {"plug-in": plugin_digest(c.method, c.plugin_file)} if c.plugin_file else {}
        for c in configs
    }
    jobs = []
    for request, config, candidate, seed, uuid in drafts:
        inspection, method = Inspection(**answers[repr(request)]), candidate.settings
        # The metric picks the best epoch, so it shapes the result.
        metric = " ".join([study.metric, *(study.metric_labels or [])])
        jobs.append(
            Job(
                **request,
                config=config.name,
                tuned=candidate.tuned,
                seed=seed,
                study=study,
                inspection=inspection,
                inputs={"data": fingerprint, "metric": metric, **inspection.inputs}
                | sources[config.name],
                versions={"method revision": str(method.revision)}
                | {library: _version(library) for library in method.libraries},
                gpu_uuid=uuid,
                timeout_s=method.timeout,
                checkpoint_after_s=method.checkpoint_after,
            )
        )
    return jobs


def _ask_each(workers: Workers, kind: str, requests: list[dict[str, Any]]) -> list[Any]:
    """One answer a request, from one worker for each set of imports."""
    preloads = [method_named(r["method"], r["plugin_file"]).preload for r in requests]
    answers = {}
    for preload in dict.fromkeys(preloads):
        own = [request for request, its in zip(requests, preloads, strict=True) if its == preload]
        answers[preload] = iter(workers.ask(preload, kind, configs=own))
    return [next(answers[preload]) for preload in preloads]


@cache
def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        raise InputError(f"A method needs '{library}'. Run: pip install {library}") from None


def _check_metric_labels(study: Study, labels: list[str]) -> None:
    for name in study.metric_labels or []:
        if name not in labels:
            raise InputError(f"'{name}' in metric_labels is no label. {suggest(name, labels)}")
