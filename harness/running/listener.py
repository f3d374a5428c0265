"""What a run tells of its progress."""

from harness.running.job import Job
from harness.store.records import Trial


class Listener:
    """This one ignores it. Only `say` is ever called outside the runner's main thread."""

    def say(self, message: str) -> None: ...

    def begin(self, pending: list[Job], finished: list[Trial], places: int) -> None: ...

    def begin_trial(self, job: Job, place: str, places: int) -> None: ...

    def phase(self, job: Job, phase: str) -> None: ...

    def step(self, job: Job, done: int) -> None: ...

    def lose_trial(self, job: Job, cause: str) -> None:
        """It will begin again."""

    def end_trial(self, job: Job, trial: Trial) -> None: ...

    def end_round(self) -> None:
        """Every config has had one more seed. Rounds in quick succession are told as one."""
