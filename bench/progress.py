"""A run's progress, on standard error: live bars on a terminal, plain lines in a log."""

from collections.abc import Callable
from datetime import timedelta
from time import monotonic
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from bench.forecast import Forecast
from harness.running.job import Job
from harness.running.runner import Listener
from harness.store.records import Trial
from reports import words

LOG_INTERVAL_S = 30
DOING = {
    "load": "loading",
    "prepare": "preparing",
    "warmup": "checking",
    "train": "training",
    "validation": "validating",
    "predict": "predicting",
    "save": "saving",
    "checkpoint": "saving",
}


class Display(Listener):
    def __init__(self, metric: str, on_round: Callable[[], object], quiet: bool = False) -> None:
        self._metric, self._on_round = metric, on_round
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False
        )
        self._forecast = Forecast([], [])
        self._job: Job | None = None
        self._status = "Reading the data and checking the models"
        self._steps = self._done = self._total = 0
        self._logged = monotonic()
        # Two refreshes a second: the display shares the processor with the trial that is timed.
        self._live = Live(
            console=self._console,
            get_renderable=self._render,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def status(self, status: str) -> None:
        self._status = status

    def begin(self, pending: list[Job], finished: list[Trial]) -> None:
        self._forecast, self._total = Forecast(pending, finished), len(pending)
        devices = " and ".join(dict.fromkeys(job.hardware.name for job in pending))
        self.say(
            f"Trials: {len(pending)} to run{f' on {devices}' if pending else ''}, "
            f"{len(finished)} finished before."
        )

    def begin_trial(self, job: Job) -> None:
        self._forecast.begin_trial(job)
        self._job, self._steps, self._status = job, 0, "starting"

    def phase(self, phase: str) -> None:
        self._status = DOING[phase]
        if phase == "predict":
            self._forecast.end_steps()

    def step(self, done: int) -> None:
        self._steps = done
        self._forecast.step(done)
        if self._job and not self._live.is_started and monotonic() - self._logged > LOG_INTERVAL_S:
            self._logged = monotonic()
            self.say(
                f"  {_title(self._job)}: step {done} of {self._job.inspection.steps}; "
                f"trial {_left(self._forecast.trial_left_s())}, "
                f"suite {_left(self._forecast.suite_left_s())}"
            )

    def end_trial(self, trial: Trial) -> None:
        self._forecast.end_trial(trial)
        job = self._job
        assert job
        self._job, self._done, self._status = None, self._done + 1, ""
        if trial.failure:
            result = f"failed. {trial.failure.message} {trial.failure.remedy}"
        else:
            took = f" in {trial.times.trial_s:.1f} s" if trial.times.trial_s else ""
            # A candidate's test score is not shown, so that no one picks by it.
            split = "validation " if job.is_candidate else ""
            scores = trial.validation_scores if split else trial.test_scores
            result = f"{split}{self._metric} {scores[self._metric]:.4f}{took}"
        note = f". {trial.details.engine_note}" if trial.details.engine_note else ""
        self.say(f"[{self._done}/{self._total}] {_title(job)}: {result}{note}")

    def end_round(self) -> None:
        self._on_round()

    def _render(self) -> RenderableType:
        if (job := self._job) is None:
            return Text(self._status)
        bars = Table.grid(padding=(0, 2))
        bars.add_column(max_width=28, no_wrap=True, overflow="ellipsis")
        bars.add_row(
            Text(_title(job)),
            ProgressBar(job.inspection.steps, self._steps, width=20),
            f"{self._status:<10}",
            _left(self._forecast.trial_left_s()),
        )
        bars.add_row(
            "suite",
            ProgressBar(self._total, self._done, width=20),
            f"{self._done} of {self._total}",
            _left(self._forecast.suite_left_s()),
        )
        return bars


def _title(job: Job) -> str:
    tried = f" ({words.settings(job.tuned)})" if job.is_candidate else ""
    return f"{job.config}{tried}, seed {job.seed}"


def _left(seconds: float | None) -> str:
    return "-:--:-- left" if seconds is None else f"{timedelta(seconds=round(seconds))} left"
