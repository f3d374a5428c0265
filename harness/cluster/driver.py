"""The Ray driver: a script that passes the runner's calls on to the cluster.

`ray.init` takes over its process's signals, can hang, and ends the process when the head is lost.
Here that touches neither the runner nor a Ray session that the API's caller has.
Calls and answers are pickles on standard input and output.
"""

import os
import pickle
import sys
from contextlib import suppress
from threading import Lock, Thread
from time import sleep
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

CLOSING_S = 5

Answer = tuple[str, Any]
"""("value", it), ("error", a message) or ("lost", a message)."""


class Actor:
    """It travels by value, so that it can answer on a node that lacks finetune-bench."""

    agent: Any = None

    def call(self, method: str, *arguments: Any) -> Answer:
        try:
            from harness.cluster.agent import Agent
            from harness.errors import InputError
        except ImportError as error:
            return "error", (
                f"finetune-bench does not import ({error}). Install it in the environment from "
                "which `ray start` runs there."
            )
        try:
            self.agent = self.agent or Agent()
            return "value", getattr(self.agent, method)(*arguments)
        except InputError as error:
            return "error", str(error)
        except OSError as error:
            return "error", f"{error}. Free some space there, or set TMPDIR before `ray start`."


class Driver:
    def __init__(self) -> None:
        self._actors: dict[str, Any] = {}

    def connect(self, address: str) -> Answer:
        ray.init(address, log_to_driver=False)
        self._kind: Any = ray.remote(Actor)
        return "value", None

    def nodes(self) -> Answer:
        return "value", [
            {
                "id": node["NodeID"],
                "host": node["NodeManagerHostname"],
                "cpus": int(node["Resources"].get("CPU", 0)),
                "gpus": int(node["Resources"].get("GPU", 0)),
            }
            for node in ray.nodes()
            if node["Alive"]
        ]

    def reserve(self, name: str, node: str, cpus: int, gpus: int) -> Answer:
        """Calls to the actor wait until the node has that much free."""
        self._actors[name] = self._kind.options(
            num_cpus=cpus,
            num_gpus=gpus,
            max_concurrency=gpus + 4,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
        ).remote()
        return "value", None

    def call(self, name: str, *arguments: Any) -> Answer:
        if (actor := self._actors.get(name)) is None:
            return "lost", "it was released"
        try:
            return ray.get(actor.call.remote(*arguments))
        except RayTaskError as error:
            return "error", f"{type(error.cause).__name__}: {error.cause}"
        except RayError as error:
            return "lost", type(error).__name__

    def release(self, *names: str) -> Answer:
        """Those named, or else all. An actor that can answer first removes its files."""
        actors = [a for name in names or [*self._actors] if (a := self._actors.pop(name, None))]
        if closing := [actor.call.remote("close") for actor in actors]:
            ray.wait(closing, num_returns=len(closing), timeout=CLOSING_S)
        for actor in actors:
            ray.kill(actor)
        return "value", None


def main() -> None:
    answers, lock, driver = os.fdopen(os.dup(1), "wb"), Lock(), Driver()
    os.dup2(2, 1)  # whatever Ray prints goes to the log

    def serve(number: int, method: str, *arguments: Any) -> None:
        try:
            answer = getattr(driver, method)(*arguments)
        except Exception as error:
            answer = "error", " ".join(f"{type(error).__name__}: {error}".split())[:500]
        with lock, suppress(BrokenPipeError):
            pickle.dump((number, *answer), answers)
            answers.flush()

    # Input ends when the runner is done, and when it is killed.
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            Thread(target=serve, args=pickle.load(sys.stdin.buffer), daemon=True).start()
    Thread(target=lambda: (driver.release(), os._exit(0)), daemon=True).start()
    sleep(2 * CLOSING_S)  # without a head, releasing never returns
    os._exit(0)


if __name__ == "__main__":
    main()
