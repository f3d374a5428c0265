"""Run the trials that a run folder lacks, and keep the folder's records."""

from contextlib import suppress

from harness.running import ledger, search
from harness.running.backlog import Backlog
from harness.running.chore import Chore
from harness.running.job import Job, identity
from harness.running.listener import Listener
from harness.running.manifest import describe_run
from harness.running.models import SavedModels
from harness.running.places import Ended
from harness.running.plan import Plan
from harness.running.scheduler import Scheduler
from harness.store.changes import changes
from harness.store.folder import RunFolder, write_record
from harness.store.records import Run, Trial

# A chore waits for a trial's end, so as not to slow one that is being timed, but no longer.
OVERDUE_S = 10


class Runner:
    """The caller holds the folder's lock. `partial` keeps the earlier run's other configs."""

    def __init__(self, folder: RunFolder, seeds: list[int], partial: bool = False) -> None:
        self._folder, self._partial = folder, partial
        self._earlier, self._models = ledger.earlier_run(folder), SavedModels(folder, seeds)
        self._ended: dict[str, Trial] = {}
        self._candidates: set[str] = set()
        self._has_data = False

    def execute(self, plan: Plan, listener: Listener) -> list[Trial]:
        """Return the plan's failed trials.

        It may be called again with more of the same plan. A trial that failed then stays failed.
        """
        folder, ended = self._folder, self._ended
        self._begin(plan, listener)
        backlog = Backlog(plan.jobs, ended)
        scheduler = Scheduler(
            plan.site, backlog, lambda job: ledger.prepare_work(folder, job.key), listener
        )
        listing = Chore(lambda: self._list(self._describe(plan)))

        def end_round() -> None:
            listing.do()
            listener.end_round()

        summary = Chore(end_round)
        try:
            for ending in scheduler:
                if ending:
                    job, (trial, _) = ending
                    self._record(*ending, listing)
                    if backlog.end(job):
                        summary.want()
                    listener.end_trial(job, trial)
                for chore in (listing, summary):
                    chore.do_if_due(0 if ending else OVERDUE_S)
        except BaseException:
            with suppress(OSError):
                listing.do()
            raise
        listing.do()
        summary.do()
        trials = {job.key: ended[job.key] for job in search.settled(plan.jobs, ended)}
        return [trial for trial in trials.values() if trial.failure]

    def _begin(self, plan: Plan, listener: Listener) -> None:
        folder, ended = self._folder, self._ended
        ended |= finished_trials([job for job in plan.jobs if job.key not in ended], folder)
        run, expected = self._describe(plan), search.expected(plan.jobs, ended)
        missing = [job for job in expected if job.key not in ended]
        # Of configs that share a trial, the first runs it.
        firsts = {job.key: job for job in reversed(missing)}
        pending = [job for job in missing if firsts[job.key] is job]
        for message in what_changed(pending, folder, self._earlier):
            listener.say(message)
        # Any candidate may win an open search, also one whose own trial has finished.
        searching = {job.config for job in missing if job.is_candidate}
        plan.stage(missing + [job for job in plan.jobs if job.config in searching])
        if not self._has_data:
            if self._earlier is None:
                write_record(folder.run_file, run)  # first, so that an interrupted folder is a run
            ledger.write_data(folder, plan.dataset)
            self._has_data = True
        self._list(run)
        ledger.drop_checkpoints(folder, run, ended)
        self._candidates = {job.key for job in plan.jobs if job.is_candidate}
        needed = {job.key for job in search.settled(plan.jobs, ended)}
        finished = [trial for key, trial in ended.items() if key in needed]
        listener.begin(pending, finished, len(plan.site.places()))

    def _record(self, job: Job, ended: Ended, listing: Chore) -> None:
        trial, work = ended.trial, self._folder.checkpoint_dir(job.key)
        if trial.failure:
            (work / "trial" / "worker.log").write_text(ended.log, encoding="utf-8")
        ledger.commit(self._folder, trial, work)
        self._ended[job.key] = trial
        if self._models.add(trial) or job.key in self._candidates:
            listing.want()
        if not listing.is_wanted:
            self._models.delete_the_rest()

    def _describe(self, plan: Plan) -> Run:
        kept = self._earlier if self._partial else None
        return describe_run(plan, self._folder, self._ended, self._models, kept)

    def _list(self, run: Run) -> None:
        write_record(self._folder.run_file, run)
        self._models.delete_the_rest()  # only now, so that run.json never names one that is gone


def finished_trials(jobs: list[Job], folder: RunFolder) -> dict[str, Trial]:
    trials = filter(None, (folder.trial(job.key) for job in jobs))
    return {trial.key: trial for trial in trials if trial.status == "ok"}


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
