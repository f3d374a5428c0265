"""How long each running trial and the whole suite will still take. None where nothing tells yet."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from harness.running.job import Job
from harness.store.records import Trial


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
        self._steps = {job.config: job.inspection.steps for job in pending}
        self._trial_s = {t.config: t.times.trial_s for t in finished if t.times.trial_s}
        self._step_s: float | None = None
        self._running: dict[str, _Running] = {}

    def begin_trial(self, job: Job) -> None:
        self._waiting[job.config] -= 1
        self._steps.setdefault(job.config, job.inspection.steps)
        self._running[job.key] = _Running(job, self._now(), not job.inspection.steps)

    def end_steps(self, job: Job) -> None:
        """From here on, the pace of the steps says nothing of the time left."""
        self._running[job.key].steps_are_done = True

    def step(self, job: Job, done: int) -> None:
        self._running[job.key].marks[1:] = [(self._now(), done)]

    def lose_trial(self, job: Job) -> None:
        del self._running[job.key]
        self._waiting[job.config] += 1

    def end_trial(self, job: Job, trial: Trial) -> None:
        seconds = self._now() - self._running.pop(job.key).started
        if trial.status == "ok":
            self._trial_s[job.config] = seconds
            if steps := job.inspection.steps:
                self._step_s = seconds / steps

    def trial_left_s(self, job: Job) -> float | None:
        running = self._running[job.key]
        elapsed = self._now() - running.started
        whole = self._trial_s.get(job.config)
        if running.steps_are_done and whole is None:
            return None
        if (pace := running.pace_s()) is not None:
            steps_s = ((job.inspection.steps or 0) - running.marks[-1][1]) * pace
            # An earlier seed also knows what follows the steps: prediction and saving.
            return max(steps_s, (whole or 0) - elapsed)
        whole = self._expected_s(job.config)
        return None if whole is None else max(whole - elapsed, 0.0)

    def suite_left_s(self) -> float | None:
        parts = [(self.trial_left_s(running.job), 1) for running in self._running.values()]
        parts += [(self._expected_s(config), n) for config, n in self._waiting.items() if n > 0]
        known = [(seconds, count) for seconds, count in parts if seconds is not None]
        if len(known) < len(parts):
            return None
        # The places share the work, but no trial is split between them.
        shared = sum(seconds * count for seconds, count in known) / self.places
        return max([shared, *(seconds for seconds, _ in known)])

    def _expected_s(self, config: str) -> float | None:
        """From an earlier seed of the config, or else from the pace of other configs."""
        if config in self._trial_s:
            return self._trial_s[config]
        if not (steps := self._steps[config]):
            return 0.0  # a method without steps is quick beside one with them
        paces = (running.pace_s() for running in self._running.values())
        pace = self._step_s or next(filter(None, paces), None)
        return None if pace is None else pace * steps
