"""A run's progress, on standard error: live bars on a terminal, plain lines in a log."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from threading import Lock
from time import monotonic
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from bench.forecast import Forecast
from harness.running.job import Job
from harness.running.listener import Listener
from harness.store.records import Trial
from reports import words

LOG_INTERVAL_S = 30
MOST_BARS = 12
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


@dataclass
class _Bar:
    job: Job
    place: str
    status: str = "starting"
    steps: int = 0


class Display(Listener):
    def __init__(self, metric: str, on_round: Callable[[], object], quiet: bool = False) -> None:
        self._metric, self._on_round = metric, on_round
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False
        )
        self._forecast = Forecast([], [])
        self._bars: dict[str, _Bar] = {}
        self._lock = Lock()  # the bars are drawn in another thread
        self._status = "Reading the data and checking the models"
        self._done = self._total = 0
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

    def begin(self, pending: list[Job], finished: list[Trial], places: int) -> None:
        self._forecast, self._total = Forecast(pending, finished), len(pending)
        devices = " and ".join(dict.fromkeys(job.hardware.name for job in pending))
        at_once = f", {places} at a time" if places > 1 else ""
        self.say(
            f"Trials: {len(pending)} to run{f' on {devices}{at_once}' if pending else ''}, "
            f"{len(finished)} finished before."
        )

    def begin_trial(self, job: Job, place: str, places: int) -> None:
        with self._lock:
            self._forecast.places, self._status = places, ""
            self._forecast.begin_trial(job)
            self._bars[job.key] = _Bar(job, place if places > 1 else "")

    def phase(self, job: Job, phase: str) -> None:
        self._bars[job.key].status = DOING[phase]
        if phase == "predict":
            self._forecast.end_steps(job)

    def step(self, job: Job, done: int) -> None:
        self._bars[job.key].steps = done
        self._forecast.step(job, done)
        if not self._live.is_started and monotonic() - self._logged > LOG_INTERVAL_S:
            self._logged = monotonic()
            for bar in self._bars.values():
                if total := bar.job.inspection.steps:
                    left = {"trial": self._trial_left(bar.job), "suite": self._suite_left()}
                    known = [f"{what} {time}" for what, time in left.items() if time]
                    steps = f"  {_title(bar.job)}: step {bar.steps} of {total}"
                    self.say("; ".join([steps, *known]))

    def lose_trial(self, job: Job, cause: str) -> None:
        with self._lock:
            self._forecast.lose_trial(job)
            del self._bars[job.key]
        self.say(f"{_title(job)}: {cause}. The trial will run again.")

    def end_trial(self, job: Job, trial: Trial) -> None:
        with self._lock:
            self._forecast.end_trial(job, trial)
            place = self._bars.pop(job.key).place
            self._done += 1
        if trial.failure:
            result = f"failed. {trial.failure.message} {trial.failure.remedy}"
        else:
            took = f" in {trial.times.trial_s:.1f} s" if trial.times.trial_s else ""
            if trial.resumed_after_epoch:
                took += f", continued after epoch {trial.resumed_after_epoch}"
            # A candidate's test score is not shown, so that no one picks by it.
            split = "validation " if job.is_candidate else ""
            scores = trial.validation_scores if split else trial.test_scores
            result = f"{split}{self._metric} {scores[self._metric]:.4f}{took}"
        note = f". {trial.details.engine_note}" if trial.details.engine_note else ""
        on = f", on {place}" if place else ""
        self.say(f"[{self._done}/{self._total}] {_title(job)}{on}: {result}{note}")

    def end_round(self) -> None:
        self._on_round()

    def _render(self) -> RenderableType:
        with self._lock:
            return self._table() if self._bars else Text(self._status)

    def _table(self) -> Table:
        bars = Table.grid(padding=(0, 2))
        bars.add_column(max_width=26, no_wrap=True, overflow="ellipsis")
        for bar in [*self._bars.values()][:MOST_BARS]:
            bars.add_row(
                Text(_title(bar.job)),
                ProgressBar(bar.job.inspection.steps, bar.steps, width=20),
                f"{bar.status:<10}",
                self._trial_left(bar.job),
                *([Text(bar.place, no_wrap=True)] if bar.place else []),
            )
        if (unshown := len(self._bars) - MOST_BARS) > 0:
            bars.add_row(f"and {unshown} more")
        bars.add_row(
            "suite",
            ProgressBar(self._total, self._done, width=20),
            f"{self._done} of {self._total}",
            self._suite_left(),
        )
        return bars

    def _trial_left(self, job: Job) -> str:
        seconds = self._forecast.trial_left_s(job)
        return "" if seconds is None else _left(seconds)

    def _suite_left(self) -> str:
        if (left := self._forecast.suite_left()) is None:
            return ""
        return _left(left.seconds) if left.is_whole else f"over {_left(left.seconds)}"


def _title(job: Job) -> str:
    tried = f" ({words.settings(job.tuned)})" if job.is_candidate else ""
    return f"{job.config}{tried}, seed {job.seed}"


def _left(seconds: float) -> str:
    return f"{timedelta(seconds=round(seconds))} left"
