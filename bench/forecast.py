"""How long the running trial and the whole suite will still take. None where nothing tells yet."""

from collections.abc import Callable
from time import monotonic

from harness.running.job import Job
from harness.store.records import Trial


class Forecast:
    def __init__(
        self, pending: list[Job], finished: list[Trial], now: Callable[[], float] = monotonic
    ) -> None:
        self._waiting, self._now = list(pending), now
        self._trial_s = {t.config: t.times.trial_s for t in finished if t.times.trial_s}
        self._step_s: float | None = None
        self._job: Job | None = None
        self._started, self._steps_are_done = 0.0, False
        self._marks: list[tuple[float, int]] = []

    def begin_trial(self, job: Job) -> None:
        # By config, because another candidate may have stood in for a search's winner.
        if own := [waiting for waiting in self._waiting if waiting.config == job.config]:
            self._waiting.remove(own[0])
        self._job, self._started, self._marks = job, self._now(), []
        self._steps_are_done = not job.inspection.steps

    def end_steps(self) -> None:
        """From here on, the pace of the steps says nothing of the time left."""
        self._steps_are_done = True

    def step(self, done: int) -> None:
        self._marks[1:] = [(self._now(), done)]  # the first mark stays, the latest follows it

    def end_trial(self, trial: Trial) -> None:
        if self._job and trial.status == "ok":
            self._trial_s[self._job.config] = seconds = self._now() - self._started
            if steps := self._job.inspection.steps:
                self._step_s = seconds / steps
        self._job = None

    def trial_left_s(self) -> float | None:
        if self._job is None:
            return 0.0
        elapsed = self._now() - self._started
        whole = self._trial_s.get(self._job.config)
        if self._steps_are_done and whole is None:
            return None
        if (pace := self._pace_s()) is not None:
            steps_s = ((self._job.inspection.steps or 0) - self._marks[-1][1]) * pace
            # An earlier seed also knows what follows the steps: prediction and saving.
            return max(steps_s, (whole or 0) - elapsed)
        whole = self._expected_s(self._job)
        return None if whole is None else max(whole - elapsed, 0.0)

    def suite_left_s(self) -> float | None:
        parts = [self.trial_left_s(), *map(self._expected_s, self._waiting)]
        return None if None in parts else sum(part or 0 for part in parts)

    def _pace_s(self) -> float | None:
        if len(self._marks) < 2:
            return None
        (start, first), (end, last) = self._marks
        return (end - start) / (last - first)

    def _expected_s(self, job: Job) -> float | None:
        """From an earlier seed of the config, or else from the pace of other configs."""
        if job.config in self._trial_s:
            return self._trial_s[job.config]
        if not job.inspection.steps:
            return 0.0  # a method without steps is quick beside one with them
        pace = self._step_s or self._pace_s()
        return None if pace is None else pace * job.inspection.steps
