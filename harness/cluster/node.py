"""The runner's side of a node that it has reserved."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from harness.cluster.agent import code_digest
from harness.cluster.link import Link, RemoteError
from harness.cluster.parcels import pack, unpack
from harness.cluster.paths import NodePaths
from harness.errors import InputError
from harness.running.devices import Card, share
from harness.running.job import Job
from harness.running.models import folder_bytes
from harness.running.places import Ended, Lost, Needs, OnEvent, Request
from harness.store.changes import changes
from harness.store.records import Hardware, Trial


class Node:
    def __init__(self, link: Link, listed: dict[str, Any]) -> None:
        self.id: str = listed["id"]
        self.name = f"{listed['host']} ({self.id[:6]})"
        self.places: list[NodePlace] = []
        self.is_lost = False
        self._link, self._listed, self._actor = link, listed, uuid4().hex
        self._paths = NodePaths("")
        self._inspections: dict[str, dict[str, Any]] = {}

    def greet(self, with_gpus: bool, needs: Needs) -> None:
        """Reserve the whole node, once it is free, and learn what it has."""
        cpus, gpus = self._listed["cpus"], self._listed["gpus"] if with_gpus else 0
        self._link.call("reserve", self._actor, self.id, cpus, gpus)
        facts = self.call("describe", cpus, with_gpus, needs.libraries)
        if facts["code"] != code_digest():
            raise InputError(
                f"{self.name} has another finetune-bench than this machine. Install the same one "
                "on both."
            )
        if with_gpus and not facts["cards"]:
            raise InputError(
                f"Ray lists a GPU on {self.name}, and torch finds none there. Install a CUDA "
                "build of torch on that node."
            )
        self.cpu: str = facts["cpu"]
        self.cores: int = facts["cores"]
        self.cards = [Card(*card) for card in facts["cards"]]
        self.versions: dict[str, str] = facts["versions"]
        self._paths = NodePaths(facts["scratch"])

    @property
    def devices(self) -> list[str]:
        return [card.name for card in self.cards] or [self.cpu]

    def threads(self, gpu: str | None, asked: int | None) -> int:
        return asked or share(self.cores, self.devices.count(gpu or self.cpu))

    def open(self, gpu: str | None, threads: int | None, needs: Needs) -> None:
        cards = [card for card in self.cards if card.name == gpu]
        threads = self.threads(gpu, threads)
        self.call("open", [*map(tuple, cards)], threads, needs.preloads)
        cpu = Hardware(device="cpu", name=self.cpu, threads=threads)
        names = [f"{self.name} cuda:{card.number}" for card in cards] or [self.name]
        self.places = [NodePlace(self, slot, name, cpu, gpu) for slot, name in enumerate(names)]

    def inspect(self, requests: list[Request]) -> list[dict[str, Any]]:
        """Each node does, as it has its own copy of a model from the hub."""
        new = {_name(r): self._paths.translate(r) for r in requests}
        new = {name: r for name, r in new.items() if name not in self._inspections}
        try:
            for parcel in pack(self._paths.take_unsent()):
                self.call("receive", parcel)
        except OSError as error:
            raise InputError(f"Cannot read a file for {self.name}: {error}. Mend that.") from None
        bare = [{key: r[key] for key in r if key != "inspection"} for r in new.values()]
        self._inspections |= zip(new, self.call("inspect", bare), strict=True)
        return [self._inspections[_name(request)] for request in requests]

    def stage(self, requests: list[Request]) -> None:
        for request, own in zip(requests, self.inspect(requests), strict=True):
            if differences := changes(request["inspection"]["inputs"], own["inputs"]):
                raise InputError(
                    f"{self.name} finds other inputs than the run's: {', '.join(differences)}. "
                    "Give every node the same, and run again."
                )
        self.call("stage", [*map(self._for_here, requests)])

    def run(self, slot: int, job: Job, work: Path, on_event: OnEvent) -> Ended:
        # A checkpoint would go with the node's temporary folder, and so never be used.
        request = job.model_dump(mode="json") | {"checkpoint_after_s": math.inf}
        try:
            self.call("start", slot, self._for_here(request))
        except Lost as loss:
            raise Lost(str(loss), began=False) from None
        ended = None
        while not ended:
            events, ended = self.call("poll", slot)
            for event in events:
                on_event(event)
        while parcel := self.call("fetch", slot):
            unpack(parcel, work)
        trial = Trial.model_validate_json(ended[0])
        trial.settings = job.settings
        if trial.failure:
            trial.failure.message = self._paths.restore(trial.failure.message)
            trial.failure.remedy = self._paths.restore(trial.failure.remedy)
        elif trial.model_bytes:
            self._paths.restore_in(work / "model")
            trial.model_bytes = folder_bytes(work / "model")
        return Ended(trial, f"On {self.name}:\n{self._paths.restore(ended[1])}")

    def call(self, method: str, *arguments: Any) -> Any:
        """A method of `Agent`."""
        try:
            return self._link.call("call", self._actor, method, *arguments)
        except Lost as loss:
            self.is_lost = True
            raise Lost(f"{self.name} was lost ({loss})") from None
        except RemoteError as error:
            raise InputError(f"On {self.name}: {self._paths.restore(str(error))}") from None

    def release(self) -> None:
        self.is_lost = True
        self._link.call("release", self._actor)

    def _for_here(self, request: Request) -> Request:
        return self._paths.translate(request) | {"inspection": self._inspections[_name(request)]}


@dataclass(eq=False)
class NodePlace:
    node: Node
    slot: int
    name: str
    cpu: Hardware
    gpu: str | None

    def run(self, job: Job, work: Path, on_event: OnEvent) -> Ended:
        return self.node.run(self.slot, job, work, on_event)


def _name(request: Request) -> str:
    return repr([request["method"], request["plugin_file"], request["settings"]])
