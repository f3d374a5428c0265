"""Replay whole steps as CUDA graphs: at these sizes a GPU otherwise waits for kernel launches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from harness.engines.packed.batch import Batch, Shape


class Graphs:
    """One graph a shape. They run one at a time and keep no tensor, so they share one pool."""

    def __init__(self, step: Callable[[Batch], None]) -> None:
        self._step = step
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream()
        self._graphs: dict[Shape, tuple[torch.cuda.CUDAGraph, torch.Tensor]] = {}

    @contextmanager
    def on_capture_stream(self) -> Iterator[None]:
        """Libraries set up each stream at first use, which must happen before a capture."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            yield
        torch.cuda.current_stream().wait_stream(self._stream)

    def capture(self, shape: Shape, packed: np.ndarray) -> None:
        """Capture the largest shape first, so that the others fit in its memory."""
        graph, inputs = torch.cuda.CUDAGraph(), torch.from_numpy(packed).cuda()
        with torch.cuda.graph(graph, self._pool, self._stream):
            self._step(Batch.view(shape, inputs))
        self._graphs[shape] = graph, inputs

    def replay(self, shape: Shape, packed: np.ndarray) -> None:
        graph, inputs = self._graphs[shape]
        inputs.copy_(torch.from_numpy(packed).pin_memory(), non_blocking=True)
        graph.replay()
