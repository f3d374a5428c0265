"""The runner's side of the fork servers."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Any, Self

from harness.errors import InputError
from harness.running.server import CAN_FORK

SERVER = Path(__file__).with_name("server.py")
_NUMBERS = count()


@dataclass(frozen=True)
class Outcome:
    value: Any
    code: int
    seconds: float | None
    log: str
    """What the worker printed."""


class Workers:
    """One server for each set of imports, so that torch is no part of an SVM's memory."""

    def __init__(self, visible_gpus: str | None, threads: int, scratch: Path) -> None:
        """A trial must see one GPU at most: given several, Trainer multiplies the batch size.

        With None, the workers see those that this process does.
        """
        self._servers: dict[tuple[str, ...], subprocess.Popen[str]] = {}
        self._log = scratch / f"workers-{next(_NUMBERS)}.log"
        self._lock = RLock()  # a trial's thread sends, and the main thread closes
        self._closed = False
        self._environment = os.environ | {
            "OMP_NUM_THREADS": str(threads),
            "MKL_NUM_THREADS": str(threads),
            "RAYON_NUM_THREADS": str(threads),  # the tokenizers'
            # An import that asks whether CUDA is there must not start it before the fork.
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",
        }
        if visible_gpus is not None:
            self._environment["CUDA_VISIBLE_DEVICES"] = visible_gpus

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for preload in list(self._servers):
                self._stop(preload)

    def start(self, preload: tuple[str, ...]) -> subprocess.Popen[str]:
        """Returns at once, so that the imports run beside the runner's own work."""
        with self._lock:
            assert not self._closed, "the run has ended"
            if preload not in self._servers:
                with self._log.open("a") as log:
                    # Not multiprocessing, which would run a user's unguarded script again.
                    self._servers[preload] = subprocess.Popen(
                        [sys.executable, "-P", SERVER, *preload],
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=log,
                        env=self._environment,
                        text=True,
                        start_new_session=True,  # Ctrl-C reaches only the runner, which ends them
                    )
            return self._servers[preload]

    def send(
        self,
        preload: tuple[str, ...],
        request: dict[str, Any],
        on_event: Callable[[dict[str, Any]], None] = lambda event: None,
    ) -> Outcome:
        """Run one request in a fresh process."""
        server, logged = self.start(preload), self._log.stat().st_size
        assert server.stdin and server.stdout
        with suppress(BrokenPipeError):  # a dead server shows below, as output that ends early
            print(json.dumps(request), file=server.stdin, flush=True)
        answers: dict[str, dict[str, Any]] = {}
        for line in server.stdout:
            event = json.loads(line)
            answers[event["event"]] = event
            if event["event"] == "exit":
                break
            on_event(event)
        if "exit" not in answers or not CAN_FORK:
            self._stop(preload)
        if "input_error" in answers:
            raise InputError(answers["input_error"]["message"])
        end = answers.get("exit", {"code": server.returncode or 1, "seconds": None})
        with self._log.open("rb") as log:
            log.seek(logged if "exit" in answers else 0)
            printed = log.read().decode(errors="replace")
        return Outcome(answers.get("result", {}).get("value"), end["code"], end["seconds"], printed)

    def ask(self, preload: tuple[str, ...], kind: str, **arguments: Any) -> Any:
        """The answer to a request without which the run cannot go on."""
        outcome = self.send(preload, {"kind": kind, **arguments})
        if outcome.code:
            said = outcome.log.strip().rpartition("\n")[2][:300] or f"exit status {outcome.code}"
            raise InputError(
                f"Preparing the trials failed ({said}). Check that the model fits in memory, that "
                f"{self._log.parent.parent} has room, and that the libraries import."
            )
        return outcome.value

    def _stop(self, preload: tuple[str, ...]) -> None:
        with self._lock:
            if (server := self._servers.pop(preload, None)) is None:
                return
        with suppress(ProcessLookupError, BrokenPipeError), server:
            if CAN_FORK:
                os.killpg(server.pid, signal.SIGKILL)
            else:
                server.kill()
