"""How long each running trial and the whole suite will still take. None where nothing tells yet."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from harness.running.job import Job
from harness.store.records import Trial

# Settings that hardly change the time of a step. Any other may change it many times over.
SAME_PACE = {"lr", "epochs", "rank", "alpha", "schedule", "warmup", "weight_decay", "loss"}


class SuiteLeft(NamedTuple):
    seconds: float
    is_whole: bool
    """False while it leaves out trials of which nothing tells yet."""


@dataclass
class _Running:
    job: Job
    started: float
    steps_are_done: bool
    marks: list[tuple[float, int]] = field(default_factory=list)
    """The time and the steps done, at the first report and at the latest."""

    def pace_s(self) -> float | None:
        if len(self.marks) < 2:
            return None
        (start, first), (end, last) = self.marks
        return (end - start) / (last - first) if last > first else None


class Forecast:
    def __init__(
        self, pending: list[Job], finished: list[Trial], now: Callable[[], float] = monotonic
    ) -> None:
        self.places = 1
        self._now = now
        # By config, because another candidate may stand in for a search's winner.
        self._waiting = Counter(job.config for job in pending)
        self._work = {job.config: (job.inspection.steps, _step_of(job)) for job in pending}
        self._trial_s = {t.config: t.times.trial_s for t in finished if t.times.trial_s}
        self._step_s: dict[str, float] = {}
        self._running: dict[str, _Running] = {}

    def begin_trial(self, job: Job) -> None:
        self._waiting[job.config] -= 1
        self._work[job.config] = job.inspection.steps, _step_of(job)
        self._running[job.key] = _Running(job, self._now(), not job.inspection.steps)

    def end_steps(self, job: Job) -> None:
        """From here on, the pace of the steps says nothing of the time left."""
        self._running[job.key].steps_are_done = True

    def step(self, job: Job, done: int) -> None:
        running = self._running[job.key]
        running.marks[1:] = [(self._now(), done)]
        if pace := running.pace_s():
            self._step_s[_step_of(job)] = pace

    def lose_trial(self, job: Job) -> None:
        del self._running[job.key]
        self._waiting[job.config] += 1

    def end_trial(self, job: Job, trial: Trial) -> None:
        seconds = self._now() - self._running.pop(job.key).started
        if trial.status == "ok":
            if trial.resumed_after_epoch:
                seconds += trial.times.carried_s or 0
            self._trial_s[job.config] = seconds
            if steps := job.inspection.steps:
                self._step_s[_step_of(job)] = seconds / steps

    def trial_left_s(self, job: Job) -> float | None:
        running = self._running[job.key]
        elapsed = self._now() - running.started
        whole = self._trial_s.get(job.config)
        if running.steps_are_done and whole is None:
            return None
        if (pace := running.pace_s()) is not None:
            steps_s = ((job.inspection.steps or 0) - running.marks[-1][1]) * pace
            # An earlier seed also knows what follows the steps, and where early stopping ends them.
            if whole and job.settings.get("patience") and elapsed < whole:
                return whole - elapsed
            return max(steps_s, (whole or 0) - elapsed)
        whole = self._expected_s(job.config)
        return None if whole is None else max(whole - elapsed, 0.0)

    def suite_left(self) -> SuiteLeft | None:
        parts = [(self.trial_left_s(running.job), 1) for running in self._running.values()]
        parts += [(self._expected_s(config), n) for config, n in self._waiting.items() if n > 0]
        known = [(seconds, count) for seconds, count in parts if seconds is not None]
        # The places share the work, but no trial is split between them.
        shared = sum(seconds * count for seconds, count in known) / self.places
        left = SuiteLeft(max([shared, *(s for s, _ in known)]), len(known) == len(parts))
        return left if left.is_whole or left.seconds >= 1 else None

    def _expected_s(self, config: str) -> float | None:
        """From an earlier seed of the config, or else from the pace of steps like its own."""
        if config in self._trial_s:
            return self._trial_s[config]
        steps, step = self._work[config]
        return self._step_s[step] * steps if steps and step in self._step_s else None


def _step_of(job: Job) -> str:
    """The same for jobs whose steps take about as long."""
    return repr([job.method, {k: v for k, v in job.settings.items() if k not in SAME_PACE}])
