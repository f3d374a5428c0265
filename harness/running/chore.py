"""Work whose cost grows with the run, done so that its share of the time does not."""

from collections.abc import Callable
from time import monotonic

MOST_OF_THE_TIME = 0.05
NEGLIGIBLE_S = 0.01


class Chore:
    def __init__(self, work: Callable[[], object], now: Callable[[], float] = monotonic) -> None:
        self._work, self._now = work, now
        self.is_wanted = False
        self._rests_until = now()

    def want(self) -> None:
        self.is_wanted = True

    def do_if_due(self, overdue_s: float = 0) -> None:
        if self._now() >= self._rests_until + overdue_s:
            self.do()

    def do(self) -> None:
        """If it is wanted."""
        if self.is_wanted:
            start = self._now()
            self._work()
            took = (end := self._now()) - start
            self.is_wanted = False
            self._rests_until = end + (took / MOST_OF_THE_TIME if took > NEGLIGIBLE_S else 0)
