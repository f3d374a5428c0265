"""Plug-ins that leave word of where they ran, and that can wait for each other."""

import json
import os
import time
from pathlib import Path

import numpy as np

import bench


class Probe(bench.Method):
    board: str
    """A folder that every trial can see."""
    tag: str = "a"
    x: int = 0
    waits_for: list[str] = []  # noqa: RUF012
    """Patterns that the first seed waits to see on the board."""
    dies: bool = False

    def fit(self, train, validation, context):
        word = {name: os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "NODE")}
        word |= {"threads": os.environ["OMP_NUM_THREADS"], "pid": os.getpid()}
        board, name = Path(self.board), f"{self.tag}-{self.x}-{context.seed}-{time.time_ns()}"
        (board / f".{name}").write_text(json.dumps(word))
        (board / f".{name}").rename(board / name)
        deadline = time.monotonic() + 120
        for pattern in self.waits_for if context.seed == context.study.seeds[0] else []:
            while not any(board.glob(pattern)):
                assert time.monotonic() < deadline, f"{pattern} never came"
                time.sleep(0.02)
        if self.dies:
            os.kill(os.getpid(), 9)
        return Model(dict(zip(validation.texts, validation.labels, strict=True)), self.x)


class GpuProbe(Probe):
    uses_gpu = True


class Versioned(GpuProbe):
    libraries = ("made-up",)


class Model:
    """Its validation score rises with x."""

    def __init__(self, known, x):
        self.known = dict([*known.items()][: 10 * x])

    def predict(self, examples):
        guesses = np.random.randint(3, size=len(examples))
        return bench.Prediction(np.array([*map(self.known.get, examples.texts, guesses)]))

    def save(self, folder):
        (folder / "known").write_text(str(len(self.known)))
