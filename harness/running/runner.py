"""Run the trials that a run folder lacks, one at a time."""

from functools import cache
from itertools import groupby

from harness.methods import METHODS
from harness.running import ledger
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


def execute(plan: Plan, folder: RunFolder, partial: bool, listener: Listener) -> None:
    """The caller holds the folder's lock."""
    earlier = ledger.earlier_run(folder)
    run = describe_run(plan, folder, earlier, partial)
    finished = finished_trials(plan, folder)
    pending = list({job.key: job for job in plan.jobs if job.key not in finished}.values())
    for message in what_changed(pending, folder, earlier):
        listener.say(message)
    plan.stage(pending)
    if earlier is None:
        write_record(folder.run_file, run)  # first, so that an interrupted folder is a run
    ledger.write_data(folder, plan.dataset)
    write_record(folder.run_file, run)
    ledger.drop_checkpoints(folder, run, finished)
    models = SavedModels(folder)
    models.delete_the_rest()

    listener.begin(pending, list(finished.values()))
    for _, jobs in groupby(pending, lambda job: job.seed):
        for job in jobs:
            listener.begin_trial(job)
            trial = _run_job(job, plan.workers, folder, listener)
            models.add(trial)
            for config in run.configs:
                if config.trials.get(job.seed) == trial.key:
                    config.model = models.best(job)
            write_record(folder.run_file, run)
            models.delete_the_rest()
            listener.end_trial(trial)
        listener.end_round()


def finished_trials(plan: Plan, folder: RunFolder) -> dict[str, Trial]:
    trials = (folder.trial(job.key) for job in plan.jobs)
    return {trial.key: trial for trial in trials if trial and trial.status == "ok"}


def what_changed(pending: list[Job], folder: RunFolder, earlier: Run | None) -> list[str]:
    """Why configs that have finished trials will be trained again."""
    keys = {config.name: config.trials for config in earlier.configs} if earlier else {}
    reasons = {}
    for job in pending:
        key = keys.get(job.config, {}).get(job.seed)
        if key and (old := folder.trial(key)) and old.status == "ok":
            reasons[job.config] = ", ".join(changes(identity(old), identity(job)))
    return [f"{name} trains again. What changed: {reason}." for name, reason in reasons.items()]


def _run_job(job: Job, workers: Workers, folder: RunFolder, listener: Listener) -> Trial:
    method, work = METHODS[job.method], ledger.prepare_work(folder, job.key)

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
