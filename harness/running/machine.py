"""One machine as a site: a place for each GPU in use, or else one for the processor."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from threading import Event, Lock
from typing import Any

from harness.errors import InputError
from harness.measure.host import cpu_hardware, thread_budget, usable_cores
from harness.methods import method_named
from harness.running.devices import Card, gpu_numbers, one_kind, only_visible, share
from harness.running.failures import from_exit
from harness.running.job import Job
from harness.running.places import Ended, Needs, OnEvent, Request, Where
from harness.running.workers import Workers
from harness.store.folder import TRIAL_FILE, read_record
from harness.store.records import Hardware, Trial


class Machine:
    """Its places, and the work that they share. A cluster's node holds one too."""

    def __init__(self, scratch: Path, cores: int) -> None:
        self.slots: list[Slot] = []
        self._scratch, self.cores = scratch, cores
        self._staged: set[str] = set()
        self._running: set[Event] = set()
        self._lock = Lock()

    def survey(self) -> list[Card]:
        with Workers(None, 1, self._scratch) as workers:
            found = workers.ask((), "find_gpus")
        return [Card(number, **gpu) for number, gpu in enumerate(found)]

    def add(self, number: int | None, threads: int, preloads: Iterable[tuple[str, ...]]) -> "Slot":
        """Returns at once, so that the imports run beside the runner's own work."""
        workers = Workers(only_visible(number), threads, self._scratch)
        self.slots.append(slot := Slot(self, workers, cpu_hardware(threads)))
        for preload in preloads:
            workers.start(preload)
        return slot

    def open(self, cards: list[Card], threads: int, preloads: list[tuple[str, ...]]) -> None:
        for card in cards:
            self.add(card.number, threads, preloads).use(card)
        if not cards:
            self.add(None, threads, preloads)

    def inspect(self, requests: list[Request]) -> list[dict[str, Any]]:
        return self._ask_each("inspect", requests)

    def stage(self, requests: list[Request]) -> None:
        self._ask_each("stage", [r for r in requests if repr(r) not in self._staged])
        self._staged.update(map(repr, requests))

    def close(self) -> None:
        for slot in self.slots:
            slot.workers.close()

    @contextmanager
    def company(self) -> Iterator[Event]:
        """The event is set if another trial runs at any time during the block."""
        with self._lock:
            self._running.add(met := Event())
            if len(self._running) > 1:
                for each in self._running:
                    each.set()
        try:
            yield met
        finally:
            with self._lock:
                self._running.remove(met)

    def crowding(self, hardware: Hardware) -> list[str]:
        """Known beforehand, as the load that a trial measures can miss a quota or a short fight."""
        # A GPU trial keeps one core busy, whatever its threads.
        wanted = len(self.slots) * (hardware.threads if hardware.device == "cpu" else 1)
        if wanted <= self.cores:
            return []
        return [f"It ran beside other trials, with {wanted} threads for {self.cores} CPU cores."]

    def _ask_each(self, kind: str, requests: list[Request]) -> list[Any]:
        """One answer a request, from one worker for each set of imports."""
        preloads = [method_named(r["method"], r["plugin_file"]).preload for r in requests]
        answers = {}
        for preload in dict.fromkeys(preloads):
            own = [r for r, its in zip(requests, preloads, strict=True) if its == preload]
            answers[preload] = iter(self.slots[0].workers.ask(preload, kind, configs=own))
        return [next(answers[preload]) for preload in preloads]


class Slot:
    """A place on this machine."""

    def __init__(self, machine: Machine, workers: Workers, cpu: Hardware) -> None:
        self.name, self.workers, self.cpu = "cpu", workers, cpu
        self.gpu: str | None = None
        self._machine = machine
        self._uuid: str | None = None
        self._matrix_rates: dict[tuple[str, str], float] = {}

    def use(self, card: Card) -> None:
        self.name, self.gpu, self._uuid = f"cuda:{card.number}", card.name, card.uuid

    def run(self, job: Job, work: Path, on_event: OnEvent) -> Ended:
        job, method = job.placed(self.cpu.threads, self._uuid), job.kind
        request = {"kind": "trial", "job": job.model_dump(mode="json")}
        with self._machine.company() as company:
            outcome = self.workers.send(
                method.preload, request | {"folder": str(work.resolve())}, on_event
            )
        if (record := work / "trial" / TRIAL_FILE).exists():
            trial = read_record(record, Trial)
        else:
            trial = job.blank_trial()
            trial.failure = from_exit(outcome.code, job.timeout_s)
        if method.trains and outcome.seconds:
            times = trial.times
            times.trial_s = outcome.seconds + (times.carried_s or 0) - (times.checkpoint_s or 0)
            if company.is_set():
                trial.usage.disturbed += self._machine.crowding(job.hardware)
        if not trial.failure and job.study.floor and (precision := trial.details.precision):
            trial.details.matrix_flops_per_s = self._matrix_rate(job, precision)
        return Ended(trial, outcome.log)

    def _matrix_rate(self, job: Job, precision: str) -> float:
        device = job.hardware.device
        if (device, precision) not in self._matrix_rates:
            self._matrix_rates[device, precision] = self.workers.ask(
                job.kind.preload, "matrix_rate", device=device, precision=precision
            )
        return self._matrix_rates[device, precision]


class LocalSite(Machine):
    patience_s = 0.0
    gpu: str | None

    def __init__(self, where: Where, needs: Needs, scratch: Path) -> None:
        super().__init__(scratch, usable_cores())
        self._where, self._needs = where, needs
        self._numbers = gpu_numbers(where.device)
        if where.accelerator and where.device in ("auto", "cuda"):
            self._numbers = None
        # One device needs no survey first, and so no second import of torch.
        if self._numbers is not None and len(self._numbers) < 2:
            number = next(iter(self._numbers), None)
            self.add(number, where.threads or thread_budget(), needs.preloads)

    def settle(self) -> None:
        where = self._where
        cards = self._the_one_card() if self.slots else self.survey()
        if self._numbers is not None:
            cards = [card for card in cards if card.number in self._numbers]
        if where.device not in ("auto", "cpu") and len(cards) < len(self._numbers or [0]):
            raise InputError(
                f"--device {where.device} was asked for, and torch finds no such GPU. Use "
                "--device cpu, or check that `nvidia-smi` lists the GPU and that torch is a CUDA "
                "build."
            )
        names = [card.name for card in cards] or [cpu_hardware().name]
        kind = one_kind(names, where.accelerator, "This machine")
        cards = [card for card in cards if card.name == kind]
        if not self.slots:
            threads = where.threads or share(thread_budget(), len(cards))
            self.open(cards, threads, self._needs.preloads)
        elif cards:
            self.slots[0].use(*cards)
        self.cpu, self.gpu = self.slots[0].cpu, self.slots[0].gpu
        self.versions = installed_versions(self._needs.libraries)

    def places(self) -> Sequence[Slot]:
        return self.slots

    def _the_one_card(self) -> list[Card]:
        preload = self._needs.gpu_preload
        if not self._numbers or (self._where.device == "auto" and preload is None):
            return []
        found = self.slots[0].workers.ask(preload or (), "find_gpus")
        return [Card(self._numbers[0], **gpu) for gpu in found]


def installed_versions(libraries: Iterable[str]) -> dict[str, str]:
    """Of those that are installed."""
    versions = {}
    for library in libraries:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
