"""Suites of probes, and made-up GPUs."""

import json
import os
import shutil
import time
from pathlib import Path

from tests.sample import ROOT, SAMPLE

HERE = Path(__file__).parent
SEARCH_PATH = ":".join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))


def with_gpus(*names):
    """The environment in which workers find these."""
    return {"STAND_IN_GPUS": ",".join(names), "PYTHONPATH": f"{HERE / 'stand_in'}:{SEARCH_PATH}"}


def probe_suite(folder, board, configs, seeds=(1,)):
    folder.mkdir(exist_ok=True)
    board.mkdir(exist_ok=True)
    shutil.copy(HERE / "probe.py", folder)
    shutil.copy(SAMPLE, folder / "posts.csv")
    tables = ", ".join(config.replace("BOARD", f"board = '{board}'") for config in configs)
    path = folder / "suite.toml"
    path.write_text(f"seeds = {list(seeds)}\ndata.source = 'posts.csv'\nconfig = [{tables}]\n")
    return path


def probe(tag, more="", kind="Probe"):
    settings = ", ".join(filter(None, [f"tag = '{tag}'", "BOARD", more]))
    return f"{{name = '{tag}', method = 'probe:{kind}', {settings}}}"


def attempts(board, pattern="[!.]*"):
    """What each left on the board, the oldest first."""
    files = sorted(board.glob(pattern), key=lambda file: file.name.rpartition("-")[2])
    return [json.loads(file.read_text()) for file in files]


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found
