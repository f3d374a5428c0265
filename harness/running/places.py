"""Where trials run. A site, this machine or a cluster, has places that each run one at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from harness.running.job import Job
from harness.store.records import Hardware, Trial

Request = dict[str, Any]
"""A config to inspect or stage, as JSON: method, plugin_file, settings and task."""
OnEvent = Callable[[dict[str, Any]], None]


@dataclass(frozen=True)
class Where:
    """The options that choose a run's devices."""

    device: str = "auto"
    threads: int | None = None
    ray: str | None = None
    accelerator: str | None = None


@dataclass(frozen=True)
class Needs:
    """What a run's methods ask of a site."""

    preloads: list[tuple[str, ...]]
    gpu_preload: tuple[str, ...] | None
    """That of a method which can use a GPU, if there is one."""
    libraries: list[str]


class Ended(NamedTuple):
    trial: Trial
    log: str


class Lost(Exception):
    """A place went away, through no known fault of its trial."""

    def __init__(self, message: str, began: bool = True) -> None:
        super().__init__(message)
        self.began = began


class Place(Protocol):
    name: str
    cpu: Hardware
    gpu: str | None
    """The model's name."""

    def run(self, job: Job, work: Path, on_event: OnEvent) -> Ended:
        """Called in a thread. It fills `work`/trial and `work`/model, and writes nowhere else."""


class Site(Protocol):
    """`cpu`, `gpu` and `versions` are known after `settle`. They enter the trials' keys."""

    cpu: Hardware
    gpu: str | None
    versions: dict[str, str]
    patience_s: float
    """How long to wait for a place when none is left."""

    def settle(self) -> None:
        """Wait until the devices are known, and refuse them if they cannot share a run."""

    def places(self) -> Sequence[Place]:
        """Those that it has now."""

    def inspect(self, requests: list[Request]) -> list[dict[str, Any]]: ...

    def stage(self, requests: list[Request]) -> None:
        """Each request also has its inspection. One that was staged before is skipped."""

    def close(self) -> None:
        """End whatever still runs."""


def fits(place: Place, hardware: Hardware) -> bool:
    return place.gpu == hardware.name if hardware.device == "cuda" else place.cpu == hardware
