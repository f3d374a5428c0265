"""The fork server: it imports the libraries once, and forks a fresh worker for each request.

It runs no tensor operation, because a child forked after one hangs, and it holds no data, which
would count in every child's memory. Requests and events are lines of JSON.
"""

import gc
import importlib
import json
import os
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from threading import Thread
from time import perf_counter
from typing import Any

CAN_FORK = sys.platform == "linux"  # macOS's system libraries are unsafe after a fork

Emit = Callable[..., None]


def main(preload: list[str]) -> None:
    events = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a library prints goes to the log

    def emit(event: str, **fields: Any) -> None:
        events.write(json.dumps({"event": event, **fields}) + "\n")

    # Trainer imports `datasets` wherever it is installed, which costs time and memory.
    sys.modules["datasets"] = None  # type: ignore[assignment]
    gc.disable()
    for module in ["harness.running.worker", *preload]:
        importlib.import_module(module)
    gc.freeze()  # a collection in a child would otherwise walk, and so copy, all of this
    gc.enable()

    for line in sys.stdin:
        start = perf_counter()
        if not CAN_FORK:
            emit("exit", code=_work(line, emit), seconds=perf_counter() - start)
            os._exit(0)
        if (child := os.fork()) == 0:
            os._exit(_work(line, emit))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        emit("exit", code=code, seconds=perf_counter() - start)
    os._exit(0)  # tearing torch down takes a second


def _work(line: str, emit: Emit) -> int:
    from harness.running.worker import handle

    Thread(target=_end_with_runner, daemon=True).start()
    try:
        handle(json.loads(line), emit)
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
    return 0


def _end_with_runner() -> None:
    """The runner sends nothing during a request, so input ends only when the runner is gone."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    # By its place, as PYTHONPATH may lead to a user's own `harness`.
    spec = PathFinder.find_spec("harness", [str(Path(__file__).parents[2])])
    assert spec
    sys.modules["harness"] = module_from_spec(spec)
    main(sys.argv[1:])
