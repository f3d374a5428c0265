"""The runner's side of the Ray driver. Any thread may call."""

import os
import pickle
import re
import socket
import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from harness.errors import InputError
from harness.running.places import Lost

DRIVER = Path(__file__).with_name("driver.py")
CONNECTING_S = 90
ADDRESSES = (
    "Give HOST:PORT as `ray start --head` prints it, or auto, on a machine that is one of the "
    "cluster's nodes. From any other machine, give ray://HOST:10001."
)


class RemoteError(InputError):
    """What the driver or a node said, without who said it."""


class Link:
    def __init__(self, address: str, scratch: Path) -> None:
        """Returns before it has connected."""
        _check(address)
        self._address = address
        self._waiting: dict[int, Future] = {}
        self._numbers, self._writing, self._ended = count(), Lock(), False
        environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}
        with (scratch / "ray.log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", DRIVER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=scratch,  # Ray puts it on the nodes' import path
                env=environment,
                start_new_session=True,  # Ctrl-C reaches only the runner, which ends it
            )
        Thread(target=self._listen, daemon=True).start()
        self._connected = self._send("connect", address)

    def wait_for_connection(self) -> None:
        try:
            self._connected.result(CONNECTING_S)
        except (TimeoutError, InputError) as error:
            cause = str(error).rstrip(".") or f"no answer in {CONNECTING_S} s"
            cause = cause if isinstance(error, RemoteError | TimeoutError) else "its driver ended"
            raise InputError(
                f"Cannot connect to Ray at {self._address} ({cause}). {ADDRESSES}"
            ) from None

    def call(self, method: str, *arguments: Any) -> Any:
        """A method of `Driver`."""
        return self._send(method, *arguments).result()

    def close(self) -> None:
        assert self._process.stdin
        with self._writing, suppress(BrokenPipeError):
            self._process.stdin.close()
        self._process.wait()

    def _send(self, *call: Any) -> Future:
        answer: Future = Future()
        calls = self._process.stdin
        assert calls
        with self._writing, suppress(BrokenPipeError):  # `_listen` tells of a dead driver
            if self._ended or calls.closed:
                answer.set_exception(self._broken())
            else:
                self._waiting[number := next(self._numbers)] = answer
                pickle.dump((number, *call), calls)
                calls.flush()
        return answer

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as answers, suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, outcome, value = pickle.load(answers)
                if outcome == "value":
                    self._waiting.pop(number).set_result(value)
                else:
                    kind = Lost if outcome == "lost" else RemoteError
                    self._waiting.pop(number).set_exception(kind(value))
        with self._writing:
            self._ended = True
        for answer in self._waiting.values():
            answer.set_exception(self._broken())

    def _broken(self) -> InputError:
        return InputError(
            f"The connection to Ray at {self._address} was lost. The finished trials are safe. "
            "Check the head node, and run the same command to continue."
        )


def _check(address: str) -> None:
    if find_spec("ray") is None:
        raise InputError("--ray needs Ray. Run: pip install 'finetune-bench[ray]'")
    if address == "auto":
        return
    found = re.fullmatch(r"(?:ray://)?\[?([\w.:-]+?)\]?:(\d{1,5})", address, re.ASCII)
    if not found or int(found[2]) >= 2**16:
        raise InputError(f"--ray {address} is no address. {ADDRESSES}")
    try:  # Ray itself would try again for minutes
        socket.create_connection((found[1], int(found[2])), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Nothing answers at {address} ({error}). {ADDRESSES}") from None
