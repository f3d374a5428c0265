"""What runs on a node: a `Machine`, driven by calls. All that goes in or out is plain data."""

import shutil
from collections.abc import Iterator
from concurrent.futures import wait
from pathlib import Path
from tempfile import mkdtemp
from time import sleep
from typing import Any

from harness.cluster.background import in_background
from harness.cluster.parcels import Parcel, files_of, pack, unpack
from harness.measure.host import cpu_hardware, usable_cores
from harness.running.devices import Card
from harness.running.job import Job
from harness.running.machine import Machine, Slot, installed_versions
from harness.running.places import Request
from harness.store.folder import TRIAL_FILE, digest

POLL_S = 0.25
# A node that is taken away may end its trials first. Gone by then, it reports no failure of theirs.
SHUTDOWN_S = 2


def code_digest() -> str:
    """Of all that a trial runs. Two checkouts can differ under one version number."""
    root = Path(__file__).parents[1]
    files = root.rglob("*.py")
    return digest({f.relative_to(root).as_posix(): f.read_text(encoding="utf-8") for f in files})


class Agent:
    def __init__(self) -> None:
        self._scratch = Path(mkdtemp(prefix="finetune-bench-"))
        self._machine = Machine(self._scratch, usable_cores())
        self._attempts: dict[int, Attempt] = {}

    def describe(self, cpus: int, with_gpus: bool, libraries: list[str]) -> dict[str, Any]:
        """`cpus` is Ray's count, which may be lower than the cores or include their twins."""
        self._machine.cores = min(cpus, self._machine.cores)
        return {
            "code": code_digest(),
            "scratch": str(self._scratch),
            "cpu": cpu_hardware().name,
            "cores": self._machine.cores,
            "cards": [*map(tuple, self._machine.survey())] if with_gpus else [],
            "versions": installed_versions(libraries),
        }

    def open(self, cards: list[tuple], threads: int, preloads: list[tuple[str, ...]]) -> None:
        self._machine.open([Card(*card) for card in cards], threads, preloads)

    def receive(self, parcel: Parcel) -> None:
        unpack(parcel, self._scratch)

    def inspect(self, requests: list[Request]) -> list[dict[str, Any]]:
        return self._machine.inspect(requests)

    def stage(self, requests: list[Request]) -> None:
        self._machine.stage(requests)

    def start(self, slot: int, job: dict[str, Any]) -> None:
        work = self._scratch / f"work-{slot}"
        (work / "trial").mkdir(parents=True)
        self._attempts[slot] = Attempt(self._machine.slots[slot], Job(**job), work)

    def poll(self, slot: int) -> tuple[list[dict[str, Any]], tuple[str, str] | None]:
        """The events since the last call; and once it has ended, the trial as JSON and its log."""
        return self._attempts[slot].poll()

    def fetch(self, slot: int) -> Parcel:
        """The next of the ended trial's files, or nothing once all have gone."""
        return next(self._attempts[slot].parcels, [])

    def close(self) -> None:
        self._machine.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


class Attempt:
    def __init__(self, slot: Slot, job: Job, work: Path) -> None:
        self._events: list[dict[str, Any]] = []
        self._ended = in_background(self._run, slot, job, work)
        self.parcels = self._parcels(work)

    def poll(self) -> tuple[list[dict[str, Any]], tuple[str, str] | None]:
        done = wait([self._ended], POLL_S).done
        events = [self._events.pop(0) for _ in range(len(self._events))]
        return events, self._ended.result() if done else None

    def _run(self, slot: Slot, job: Job, work: Path) -> tuple[str, str]:
        trial, log = slot.run(job, work, self._events.append)
        if trial.failure and not (work / "trial" / TRIAL_FILE).exists():
            sleep(SHUTDOWN_S)
        return trial.model_dump_json(), log

    @staticmethod
    def _parcels(work: Path) -> Iterator[Parcel]:
        yield from pack(files_of(work / "trial", "trial") | files_of(work / "model", "model"))
        shutil.rmtree(work)
