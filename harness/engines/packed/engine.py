"""Train on packed batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.engines.epochs import EpochJudge
from harness.engines.packed import checks
from harness.engines.packed.batch import Batch
from harness.engines.packed.encoder import Encoder
from harness.engines.packed.families import NotCovered
from harness.engines.packed.graphs import Graphs
from harness.engines.packed.learner import PackedLearner
from harness.engines.recipe import Recipe
from harness.engines.tokens import Tokens
from harness.methods.context import Context


class PackedEngine(PackedLearner):
    def __init__(
        self, model: Any, tokenizer: Any, tokens: Tokens, recipe: Recipe, context: Context
    ) -> None:
        if recipe.settings.recomputes_layers:
            raise NotCovered("packed does not cover gradient checkpointing")
        super().__init__(model, tokenizer, tokens, recipe, context)
        if not self._on_gpu and (words := model.get_input_embeddings()).weight.requires_grad:
            self.step.keep_gradient(words)
        self._accumulates = recipe.settings.accumulation > 1
        if self._accumulates:
            self.step.accumulate()
        self._host_loss = recipe.loss(torch.device("cpu"))
        self.graphs: Graphs | None = None

    @staticmethod
    def forward(encoder: Encoder, batch: Batch) -> Tensor:
        return encoder(batch)

    def warm_up(self) -> None:
        super().warm_up()
        if self._on_gpu:
            self._capture()

    def train(self, judge: EpochJudge) -> None:
        super().train(judge)
        self.graphs = None

    def take_step(self, rows: np.ndarray) -> None:
        self._step_through(self._parts_of(rows), self.graphs)

    def _step_through(self, parts: list[np.ndarray], graphs: Graphs | None) -> None:
        """One update. A graph holds all of it, or with accumulation one part's gradient."""
        if not self._accumulates:
            return self._run(self.step, parts[0], graphs)
        labels = self._recipe.labels
        weights = [float(self._host_loss.weight(torch.from_numpy(labels[p]))) for p in parts]
        self.step.clear()
        for part, weight in zip(parts, weights, strict=True):
            self.step.set_share(weight / sum(weights))
            self._run(self.step.add, part, graphs)
        self.step.update()

    def _run(self, work: Callable[[Batch], None], rows: np.ndarray, graphs: Graphs | None) -> None:
        shape, packed = self.packer.pack(rows, self._recipe.labels)
        if graphs:
            graphs.replay(shape, packed)
        else:
            work(self.on_device(shape, packed))

    def _parts_of(self, rows: np.ndarray) -> list[np.ndarray]:
        size = self._recipe.settings.batch_size
        return np.split(rows, range(size, len(rows), size)) if self._accumulates else [rows]

    def _capture(self) -> None:
        """The batches are known ahead, so every shape is captured before the first step."""
        self.set_training(True)
        recipe, graphs = self._recipe, Graphs(self.step.add if self._accumulates else self.step)
        examples = {
            self.packer.shape(part): part
            for epoch in range(recipe.settings.epochs)
            for rows in recipe.batches(epoch)
            for part in self._parts_of(rows)
        }
        largest_first = [examples[shape] for shape in sorted(examples, reverse=True)]
        # With accumulation two parts, which shows that a replay adds to what is there.
        checked = [largest_first[0], largest_first[-1]][: 1 + self._accumulates]
        outcome = partial(checks.step_outcome, self.step, self.encoder)
        with graphs.on_capture_stream():
            batch = self.on_device(*self.packer.pack(checked[0], recipe.labels))
            for window in (None, *self._parts.windows):
                checks.check_attention_gradient(
                    self.encoder, batch, self._width, self._dtype, window
                )
            eager = outcome(lambda: self._step_through(checked, None))
        self.step.clear()
        try:
            for rows in largest_first:
                graphs.capture(*self.packer.pack(rows, recipe.labels))
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise NotCovered(f"its step could not be captured as a CUDA graph ({cause})") from None
        replayed = outcome(lambda: self._step_through(checked, graphs))
        checks.check_replay(replayed, eager, self._dtype)
        self.graphs = graphs
