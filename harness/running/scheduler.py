"""Keep every place busy. Each trial has a thread that waits on it; all else is the caller's."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic
from typing import Any

from harness.errors import InputError
from harness.running.backlog import Backlog
from harness.running.failures import from_losses
from harness.running.job import Job
from harness.running.listener import Listener
from harness.running.places import Ended, Lost, Place, Site

MOST_LOSSES = 3  # a trial may be what takes its nodes down
TICK_S = 0.5

Message = dict[str, Any] | Ended | BaseException


class Scheduler:
    def __init__(
        self, site: Site, backlog: Backlog, prepare: Callable[[Job], Path], listener: Listener
    ) -> None:
        """`prepare` gives the folder that an attempt writes to."""
        self._site, self._backlog, self._prepare, self._listener = site, backlog, prepare, listener
        self._running: dict[Place, Job] = {}
        self._messages: SimpleQueue[tuple[Place, Message]] = SimpleQueue()
        self._losses: Counter[str] = Counter()
        self._stranded_since: float | None = None

    def __iter__(self) -> Iterator[tuple[Job, Ended] | None]:
        """Each trial as it ends, and None now and then. Nothing starts while the caller works."""
        while self._backlog or self._running:
            self._fill_places()
            self._check_stranded()
            try:
                place, message = self._messages.get(timeout=TICK_S)
            except Empty:
                yield None
            else:
                yield self._handle(place, message)

    def _fill_places(self) -> None:
        places = self._site.places()
        for place in places:
            if place not in self._running and (job := self._backlog.take(place)):
                self._running[place] = job
                self._listener.begin_trial(job, place.name, len(places))
                arguments = place, job, self._prepare(job)
                Thread(target=self._attend, args=arguments, daemon=True).start()

    def _attend(self, place: Place, job: Job, work: Path) -> None:
        def tell(message: Message) -> None:
            self._messages.put((place, message))

        try:
            tell(place.run(job, work, tell))
        except BaseException as error:
            tell(error)

    def _handle(self, place: Place, message: Message) -> tuple[Job, Ended] | None:
        job = self._running[place]
        if isinstance(message, dict):
            if message["event"] == "step":
                self._listener.step(job, message["done"])
            elif message["event"] == "phase":
                self._listener.phase(job, message["phase"])
            return None
        del self._running[place]
        if isinstance(message, Lost):
            return self._lose(job, message)
        if isinstance(message, BaseException):
            raise message
        return job, message

    def _lose(self, job: Job, loss: Lost) -> tuple[Job, Ended] | None:
        self._losses[job.key] += loss.began
        if self._losses[job.key] < MOST_LOSSES:
            self._backlog.put_back(job)
            self._listener.lose_trial(job, str(loss))
            return None
        self._prepare(job)  # without the part of its output that may have come
        trial = job.blank_trial()
        trial.failure = from_losses(MOST_LOSSES)
        return job, Ended(trial, str(loss))

    def _check_stranded(self) -> None:
        if self._running:
            self._stranded_since = None
            return
        patience_s = self._site.patience_s
        lack = f"No node is left that has {self._backlog.peek().hardware.name}"
        if self._stranded_since is None:
            self._stranded_since = monotonic()
            self._listener.say(f"{lack}. Waiting up to {patience_s:g} s for one to join.")
        elif monotonic() - self._stranded_since > patience_s:
            raise InputError(
                f"{lack}. The finished trials are safe. Add a node, and run the same command to "
                "continue."
            )
