"""What run.json lists after a plan: with --only, the earlier run's other configs too."""

from harness.errors import InputError
from harness.running.job import Job
from harness.running.models import SavedModels
from harness.running.plan import Plan
from harness.store.folder import RunFolder
from harness.store.records import Run, RunConfig, Trial


def describe_run(plan: Plan, folder: RunFolder, earlier: Run | None, partial: bool) -> Run:
    study, dataset = plan.suite.study, plan.dataset
    entries = {
        config.name: RunConfig(
            name=config.name,
            method=config.method,
            settings=config.settings.model_dump(mode="json"),
            deterministic=config.settings.deterministic,
            trials={},
            written=config.written,
        )
        for config in plan.suite.configs
        if config in plan.selected or config.name == study.baseline
    }
    models = SavedModels(folder)
    for job in plan.jobs:
        entries[job.config].trials[job.seed] = job.key
        entries[job.config].model = models.best(job)
    if partial and earlier:
        _keep_the_rest(entries, plan, folder, earlier)
    order = dict.fromkeys([*(config.name for config in plan.suite.configs), *entries])
    configs = [entries[name] for name in order if name in entries]
    return Run(suite=study, data=dataset.fingerprint, labels=dataset.labels, configs=configs)


def _keep_the_rest(
    entries: dict[str, RunConfig], plan: Plan, folder: RunFolder, earlier: Run
) -> None:
    jobs = {job.config: job for job in plan.jobs}
    configs = {config.name: config for config in plan.suite.configs}
    for old in earlier.configs:
        now = configs.get(old.name)
        if now and (job := jobs.get(old.name)):
            # Its other seeds stay, unless more than the seed sets them apart, or nothing at all.
            if now.settings.trains:
                same = {s: key for s, key in old.trials.items() if key == job.with_seed(s).key}
                entries[old.name].trials = same | entries[old.name].trials
            continue
        trials = [trial for trial in folder.trials(old) if trial.status == "ok"]
        edited = (
            now
            and now.written != old.written
            and now.settings.model_dump(mode="json") != old.settings
        )
        for trial in trials:
            if what := "config" if edited else _what_differs(trial, plan.jobs):
                raise InputError(
                    f"The {what} has changed since '{old.name}' was trained in {folder.path}, so "
                    "its results cannot stand beside new ones. Add it to --only, leave out "
                    "--only, or choose another --out."
                )
        entries[old.name] = old if trials else old.model_copy(update={"trials": {}})


def _what_differs(trial: Trial, jobs: list[Job]) -> str | None:
    for name in ("data", "metric"):
        if trial.inputs.get(name) != jobs[0].inputs[name]:
            return name
    alike = next((j.hardware for j in jobs if j.hardware.device == trial.hardware.device), None)
    if trial.times.fit_s and alike and alike != trial.hardware:
        return "device" if alike.name != trial.hardware.name else "number of threads"
    return None
