"""A Ray cluster as a site. Nodes may join and leave while the run goes on."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Lock
from time import monotonic
from typing import Any

from harness.cluster.background import in_background
from harness.cluster.kinds import choose_kind
from harness.cluster.link import Link
from harness.cluster.node import Node, NodePlace
from harness.errors import InputError
from harness.running.devices import gpu_numbers, is_of_kind
from harness.running.machine import installed_versions
from harness.running.places import Lost, Needs, Request, Where
from harness.store.changes import changes
from harness.store.records import Hardware

STRAGGLERS_S = 20  # for the other nodes, once one is ready; they may still join later
QUIET_S = 10
LOOK_S = 2
MOST_GREETINGS = 4  # of a node that Ray still lists after its actor died


class Cluster:
    patience_s = 120.0
    cpu: Hardware
    versions: dict[str, str]
    gpu: str | None

    def __init__(
        self, where: Where, needs: Needs, scratch: Path, say: Callable[[str], None]
    ) -> None:
        gpu_numbers(where.device)
        if ":" in where.device:
            raise InputError("With --ray, the cluster picks the GPUs. Give --device cuda or cpu.")
        assert where.ray is not None
        self._where, self._needs, self._say = where, needs, say
        self._link = Link(where.ray, scratch)
        self._known: dict[str, Node] = {}
        self._greetings: Counter[str] = Counter()
        self._members: list[Node] = []
        self._staged: dict[str, Request] = {}
        self._lock, self._closed = Lock(), Event()

    def settle(self) -> None:
        self._link.wait_for_connection()
        where, listed = self._where, self._link.call("nodes")
        wanted = where.accelerator or self._needs.gpu_preload is not None
        self._with_gpus = where.device in ("cuda", "all") or (
            where.device == "auto" and bool(wanted) and any(node["gpus"] for node in listed)
        )
        if not (greetings := self._greet_new(listed)):
            lack, remedy = ("GPU", ", or use --device cpu") if self._with_gpus else ("CPU", "")
            raise InputError(
                f"No node of the cluster at {where.ray} has a {lack} to give. Add one with "
                f"`ray start --address`{remedy}."
            )
        ready = self._wait_for(greetings)
        self._kind = kind = choose_kind(ready, where)
        self.cpu, self.gpu, self.versions = kind.cpu, kind.gpu, kind.versions
        here = installed_versions(kind.versions)
        if differences := changes(here, kind.versions):
            self._say(
                f"The nodes' libraries are not this machine's: {', '.join(differences)}. "
                "The trials record the nodes'."
            )
        for node, greeting in greetings.items():
            if node in ready:
                self._admit(node, greeting)
            else:
                in_background(self._admit, node, greeting)
        in_background(self._watch)

    def places(self) -> list[NodePlace]:
        return [place for node in self._live() for place in node.places]

    def inspect(self, requests: list[Request]) -> list[dict[str, Any]]:
        for node in self._live():
            with suppress(Lost):
                return node.inspect(requests)
        raise InputError("Every node was lost before the first trial. Check them, and run again.")

    def stage(self, requests: list[Request]) -> None:
        with self._lock:
            new = {repr(r): r for r in requests if repr(r) not in self._staged}
            self._staged |= new
            nodes = self._live() if new else []
        for staging in [in_background(node.stage, [*new.values()]) for node in nodes]:
            with suppress(Lost):
                staging.result()

    def close(self) -> None:
        self._closed.set()
        self._link.close()

    def _live(self) -> list[Node]:
        return [node for node in self._members if not node.is_lost]

    def _greet_new(self, listed: list[dict[str, Any]]) -> dict[Node, Future]:
        greetings = {}
        for each in listed:
            usable = each["cpus"] and (each["gpus"] or not self._with_gpus)
            is_new = each["id"] not in self._known or self._known[each["id"]].is_lost
            if usable and is_new and self._greetings[each["id"]] < MOST_GREETINGS:
                self._greetings[each["id"]] += 1
                if earlier := self._known.get(each["id"]):
                    in_background(earlier.release)  # it may only have been out of reach
                self._known[each["id"]] = node = Node(self._link, each)
                greetings[node] = in_background(node.greet, self._with_gpus, self._needs)
        return greetings

    def _wait_for(self, greetings: dict[Node, Future]) -> list[Node]:
        """All that answer in time. One that cannot run trials stops the run."""
        start, told = monotonic(), False
        deadline = start + self.patience_s
        while True:
            silent = wait(greetings.values(), timeout=0.5).not_done
            ready = []
            for node in (node for node in greetings if greetings[node] not in silent):
                with suppress(Lost):
                    greetings[node].result()
                    ready.append(node)
            fit = any(is_of_kind(d, self._where.accelerator) for n in ready for d in n.devices)
            if fit:
                deadline = min(deadline, monotonic() + STRAGGLERS_S)
            names = ", ".join(node.name for node in greetings if greetings[node] in silent)
            if (ready and not silent) or (fit and monotonic() > deadline):
                return ready
            if not silent or monotonic() > deadline:
                raise InputError(
                    f"No node that fits became free in {monotonic() - start:.0f} s. A run takes "
                    "whole nodes: see with `ray status` what holds them, and run again."
                )
            if not told and monotonic() - start > QUIET_S:
                told = True
                self._say(f"Waiting for {names}: busy with other work, or still starting.")

    def _admit(self, node: Node, greeting: Future) -> None:
        with self._left_out_on_error(node):
            greeting.result()
            if reason := self._kind.lacking(node):
                raise InputError(reason)
            # Where it has more cores than the others, a CPU node still uses as many as they do.
            node.open(self.gpu, self._where.threads if self.gpu else self.cpu.threads, self._needs)
            done = 0
            while True:  # more may be staged meanwhile
                with self._lock:
                    if not (missing := [*self._staged.values()][done:]):
                        self._members.append(node)
                        return
                node.stage(missing)
                done += len(missing)

    @contextmanager
    def _left_out_on_error(self, node: Node) -> Iterator[None]:
        try:
            yield
        except Lost:
            pass
        except InputError as error:
            if not self._closed.is_set():
                self._greetings[node.id] = MOST_GREETINGS
                self._say(f"Left out {node.name}. {error}")
                node.release()

    def _watch(self) -> None:
        while not self._closed.wait(LOOK_S):
            try:
                listed = self._link.call("nodes")
            except InputError:  # a busy head may answer the next time
                continue
            for gone in self._known.keys() - {each["id"] for each in listed}:
                self._known[gone].is_lost = True
            for node, greeting in self._greet_new(listed).items():
                in_background(self._admit, node, greeting)
