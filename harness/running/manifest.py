"""What run.json lists after a plan: with --only, the earlier run's other configs too."""

from collections.abc import Mapping

from harness.errors import InputError
from harness.running import search
from harness.running.job import Job, device_of
from harness.running.models import SavedModels
from harness.running.plan import Plan
from harness.store.folder import RunFolder
from harness.store.records import Candidate, Run, RunConfig, Trial
from harness.suite.configs import Config


def describe_run(
    plan: Plan,
    folder: RunFolder,
    ended: Mapping[str, Trial],
    models: SavedModels,
    earlier: Run | None,
) -> Run:
    """`earlier` is the run whose other configs and seeds are to stay."""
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
    winners = search.winners(plan.jobs, ended)
    for job in search.settled(plan.jobs, ended):
        entry = entries[job.config]
        if job.is_candidate:
            entry.search.append(Candidate(values=job.tuned, trial=job.key))
            if job is not winners[job.config]:
                continue
            entry.settings = job.settings
        entry.trials[job.seed], entry.model = job.key, models.best(job)
    if earlier:
        _keep_the_rest(entries, plan, winners, folder, earlier)
    order = dict.fromkeys([*(config.name for config in plan.suite.configs), *entries])
    configs = [entries[name] for name in order if name in entries]
    return Run(suite=study, data=dataset.fingerprint, labels=dataset.labels, configs=configs)


def _keep_the_rest(
    entries: dict[str, RunConfig],
    plan: Plan,
    winners: dict[str, Job | None],
    folder: RunFolder,
    earlier: Run,
) -> None:
    jobs = {job.config: job for job in plan.jobs}
    configs = {config.name: config for config in plan.suite.configs}
    for old in earlier.configs:
        now, job = configs.get(old.name), jobs.get(old.name)
        if not (now and job):
            entries[old.name] = _unplanned(old, now, plan, folder)
            continue
        if old.name in winners:  # while its search is open, the earlier winner stands
            _check_search_seed(old, plan.suite.study.seeds, folder)
            own = (j for j in plan.jobs if j.config == old.name and j.settings == old.settings)
            job = winners[old.name] or next(own, job)
        if now.settings.trains:
            _keep_other_seeds(entries[old.name], old, job)


def _keep_other_seeds(entry: RunConfig, old: RunConfig, job: Job) -> None:
    """Those that only the seed sets apart from `job`."""
    same = {seed: key for seed, key in old.trials.items() if key == job.with_seed(seed).key}
    if same and not entry.trials:
        entry.settings, entry.model = old.settings, old.model
    entry.trials = same | entry.trials


def _unplanned(old: RunConfig, now: Config | None, plan: Plan, folder: RunFolder) -> RunConfig:
    """A config that this plan leaves alone, if its results can stand beside the plan's."""
    trials = [trial for trial in folder.trials(old) if trial.status == "ok"]
    edited = (
        now
        and now.written != old.written
        and all(c.settings.model_dump(mode="json") != old.settings for c in now.candidates)
    )
    for trial in trials:
        if what := "config" if edited else _what_differs(trial, plan.jobs):
            raise InputError(
                f"The {what} has changed since '{old.name}' was trained in {folder.path}, so "
                "its results cannot stand beside new ones. Add it to --only, leave out "
                "--only, or choose another --out."
            )
    return old if trials else old.model_copy(update={"trials": {}})


def _check_search_seed(old: RunConfig, seeds: list[int], folder: RunFolder) -> None:
    """Another seed may pick another winner, and the earlier seeds would then leave the run."""
    tried = filter(None, (folder.trial(candidate.trial) for candidate in old.search))
    seed = next((trial.seed for trial in tried if trial.status == "ok"), seeds[0])
    if seed != seeds[0]:
        raise InputError(
            f"'{old.name}' was tuned on seed {seed}. List that seed first, as in "
            f"--set 'seeds={[*dict.fromkeys([seed, *seeds])]}', or leave out --only."
        )


def _what_differs(trial: Trial, jobs: list[Job]) -> str | None:
    for name in ("data", "metric"):
        if trial.inputs.get(name) != jobs[0].inputs[name]:
            return name
    alike = next((j.hardware for j in jobs if j.hardware.device == trial.hardware.device), None)
    if trial.times.fit_s and alike and device_of(alike) != device_of(trial.hardware):
        return "device" if alike.name != trial.hardware.name else "number of threads"
    return None
