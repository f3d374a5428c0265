"""From a suite to its trials. Every input is checked here, before anything trains."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.cluster.site import Cluster
from harness.data.examples import Dataset
from harness.data.load import load_dataset
from harness.errors import InputError, suggest
from harness.methods.base import Inspection, Task
from harness.methods.plugin import plugin_digest
from harness.running.job import Job
from harness.running.machine import LocalSite
from harness.running.places import Needs, Request, Site, Where
from harness.store.records import Hardware
from harness.suite.configs import Config
from harness.suite.load import Suite
from harness.suite.schema import Study

Say = Callable[[str], None]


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
    site: Site

    def stage(self, jobs: list[Job]) -> None:
        one_each = {(job.config, repr(job.settings)): job for job in jobs}.values()
        self.site.stage([job.request() for job in one_each])


@contextmanager
def open_plan(
    suite: Suite,
    only: Sequence[str],
    where: Where,
    say: Say,
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[Plan]:
    """`meanwhile` is called while the workers are still importing."""
    selected = suite.select(only)
    with open_site(suite, selected, where, say) as (site, scratch):
        dataset = load_dataset(suite.study.data)
        _check_metric_labels(suite.study, dataset.labels)
        try:
            dataset.rows.to_parquet(rows_file := scratch / "rows.parquet")
        except OSError as error:
            raise InputError(
                f"Cannot write the data to {scratch}: {error}. Free some space, or set TMPDIR."
            ) from None
        meanwhile()
        site.settle()
        task = Task(
            rows_file=rows_file,
            labels=dataset.labels,
            rows=dataset.rows["split"].value_counts().to_dict(),
            source_rows=dataset.source_rows,
            hardware=site.cpu,
            cache=scratch,
        )
        selected = [c for c in selected if site.gpu or not c.gpu_only]
        if not selected:
            raise InputError("Every chosen config has gpu_only = true, and no GPU is in use.")
        jobs = _jobs(suite.study, selected, dataset.fingerprint, task, site)
        yield Plan(suite, selected, dataset, jobs, site)


@contextmanager
def open_site(
    suite: Suite, selected: list[Config], where: Where, say: Say
) -> Iterator[tuple[Site, Path]]:
    """A site that has yet to settle, and a temporary folder."""
    # On a cluster --only must not move a config to other nodes, or it would be trained again.
    deciding = selected if where.ray is None else suite.configs
    needs = Needs(
        preloads=[*dict.fromkeys(config.settings.preload for config in selected)],
        gpu_preload=next((c.settings.preload for c in deciding if c.settings.uses_gpu), None),
        libraries=sorted({library for c in selected for library in c.settings.libraries}),
    )
    with TemporaryDirectory(prefix="finetune-bench-") as name:
        scratch = Path(name)
        site: Site
        if where.ray is None:
            site = LocalSite(where, needs, scratch)
        else:
            site = Cluster(where, needs, scratch, say)
        with closing(site):
            yield site, scratch


def _jobs(
    study: Study, configs: list[Config], fingerprint: str, cpu_task: Task, site: Site
) -> list[Job]:
    gpu_task = cpu_task
    if site.gpu:
        gpu = Hardware(device="cuda", name=site.gpu, threads=site.cpu.threads)
        gpu_task = cpu_task.model_copy(update={"hardware": gpu})
    drafts = []
    for place, seed in enumerate(study.seeds):
        for config, candidate in ((c, each) for c in configs for each in c.candidates):
            if (settings := candidate.settings.for_seed(place)) is None:
                continue
            request: Request = {
                "method": config.method,
                "plugin_file": config.plugin_file and str(config.plugin_file),
                "settings": settings.model_dump(mode="json"),
                "task": (gpu_task if settings.uses_gpu else cpu_task).model_dump(mode="json"),
            }
            drafts.append((request, config, candidate, seed))

    versions = {config.name: _versions(config, site) for config in configs}
    distinct = {repr(request): request for request, *_ in drafts}
    answers = dict(zip(distinct, site.inspect([*distinct.values()]), strict=True))
    sources = {
        c.name: {"plug-in": plugin_digest(c.method, c.plugin_file)} if c.plugin_file else {}
        for c in configs
    }
    jobs = []
    for request, config, candidate, seed in drafts:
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
                versions=versions[config.name],
                timeout_s=method.timeout,
                checkpoint_after_s=method.checkpoint_after,
            )
        )
    return jobs


def _versions(config: Config, site: Site) -> dict[str, str]:
    """Those where the trials run, which need not be here."""
    versions = {"method revision": str(config.settings.revision)}
    for library in config.settings.libraries:
        if library not in site.versions:
            raise InputError(
                f"A method needs '{library}'. Where the trials run, do: pip install {library}"
            )
        versions[library] = site.versions[library]
    return versions


def _check_metric_labels(study: Study, labels: list[str]) -> None:
    for name in study.metric_labels or []:
        if name not in labels:
            raise InputError(f"'{name}' in metric_labels is no label. {suggest(name, labels)}")
