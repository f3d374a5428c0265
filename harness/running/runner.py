"""Run the trials that a run folder lacks, one at a time."""

from functools import cache

from harness.running import ledger, search
from harness.running.failures import from_exit
from harness.running.job import Job, identity
from harness.running.manifest import describe_run
from harness.running.models import SavedModels
from harness.running.plan import Plan
from harness.running.workers import Workers
from harness.store.changes import changes
from harness.store.folder import TRIAL_FILE, RunFolder, read_record, write_record
from harness.store.records import Run, Trial


class Listener:
    """Hears of a run's progress. This one ignores it."""

    def say(self, message: str) -> None: ...

    def begin(self, pending: list[Job], finished: list[Trial]) -> None: ...

    def begin_trial(self, job: Job) -> None: ...

    def phase(self, phase: str) -> None: ...

    def step(self, done: int) -> None: ...

    def end_trial(self, trial: Trial) -> None: ...

    def end_round(self) -> None:
        """Every config has had one more seed."""


def execute(
    plan: Plan, folder: RunFolder, partial: bool, listener: Listener, retry: bool = True
) -> list[Trial]:
    """Return the plan's failed trials. The caller holds the folder's lock.

    Without `retry`, a trial that has failed before stays failed.
    """
    earlier, models = ledger.earlier_run(folder), SavedModels(folder)
    ended = ended_trials(plan, folder, with_failed=not retry)

    def manifest() -> Run:
        return describe_run(plan, folder, ended, models, earlier if partial else None)

    def missing(jobs: list[Job]) -> list[Job]:
        return list({job.key: job for job in jobs if job.key not in ended}.values())

    run, pending = manifest(), missing(search.expected(plan.jobs, ended))
    for message in what_changed(pending, folder, earlier):
        listener.say(message)
    # Any candidate may win an open search, also one whose own trial has finished.
    searching = {job.config for job in pending if job.is_candidate}
    plan.stage(pending + [job for job in plan.jobs if job.config in searching])
    if earlier is None:
        write_record(folder.run_file, run)  # first, so that an interrupted folder is a run
    ledger.write_data(folder, plan.dataset)
    write_record(folder.run_file, run)
    ledger.drop_checkpoints(folder, run, ended)
    models.delete_the_rest()

    needed = {job.key for job in search.settled(plan.jobs, ended)}
    listener.begin(pending, [trial for key, trial in ended.items() if key in needed])
    while waiting := missing(search.settled(plan.jobs, ended)):
        seed_round = [job for job in waiting if job.seed == waiting[0].seed]
        for job in seed_round:
            listener.begin_trial(job)
            ended[job.key] = trial = _run_job(job, plan.workers, folder, listener)
            models.add(trial)
            write_record(folder.run_file, manifest())
            models.delete_the_rest()
            listener.end_trial(trial)
        listener.end_round()
    trials = {job.key: ended[job.key] for job in search.settled(plan.jobs, ended)}
    return [trial for trial in trials.values() if trial.failure]


def ended_trials(plan: Plan, folder: RunFolder, with_failed: bool = False) -> dict[str, Trial]:
    trials = filter(None, (folder.trial(job.key) for job in plan.jobs))
    return {trial.key: trial for trial in trials if with_failed or trial.status == "ok"}


def what_changed(pending: list[Job], folder: RunFolder, earlier: Run | None) -> list[str]:
    """Why configs that have finished trials will be trained again."""
    keys = {config.name: config.trials for config in earlier.configs} if earlier else {}
    reasons = {}
    for job in pending:
        key = keys.get(job.config, {}).get(job.seed)
        if key and (old := folder.trial(key)) and old.status == "ok":
            # A candidate's own values are no change to its config.
            reasons[job.config] = changes(identity(old) | job.tuned, identity(job) | job.tuned)
    return [
        f"{name} trains again. What changed: {', '.join(changed)}."
        for name, changed in reasons.items()
        if changed
    ]


def _run_job(job: Job, workers: Workers, folder: RunFolder, listener: Listener) -> Trial:
    method, work = job.kind, ledger.prepare_work(folder, job.key)

    def on_event(event: dict) -> None:
        if event["event"] == "step":
            listener.step(event["done"])
        elif event["event"] == "phase":
            listener.phase(event["phase"])

    request = {"kind": "trial", "job": job.model_dump(mode="json"), "folder": str(work.resolve())}
    outcome = workers.send(method.preload, request, on_event)
    if (record := work / "trial" / TRIAL_FILE).exists():
        trial = read_record(record, Trial)
    else:
        trial = job.blank_trial()
        trial.failure = from_exit(outcome.code, job.timeout_s)
    if method.trains and outcome.seconds:
        times = trial.times
        times.trial_s = outcome.seconds + (times.carried_s or 0) - (times.checkpoint_s or 0)
    if trial.failure:
        (work / "trial" / "worker.log").write_text(outcome.log, encoding="utf-8")
    elif job.study.floor and (precision := trial.details.precision):
        rate = _matrix_rate(workers, method.preload, job.hardware.device, precision)
        trial.details.matrix_flops_per_s = rate
    ledger.commit(folder, trial, work)
    return trial


@cache
def _matrix_rate(workers: Workers, preload: tuple[str, ...], device: str, precision: str) -> float:
    return workers.ask(preload, "matrix_rate", device=device, precision=precision)
