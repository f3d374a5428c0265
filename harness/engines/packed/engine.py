"""Train and predict on packed batches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from harness.engines.epochs import EpochJudge
from harness.engines.loop import run_epochs
from harness.engines.model import unwrap
from harness.engines.packed import checks
from harness.engines.packed.attention import best_layout
from harness.engines.packed.batch import Batch, Packer, Shape
from harness.engines.packed.encoder import Encoder
from harness.engines.packed.families import NotCovered, anatomy
from harness.engines.packed.graphs import Graphs
from harness.engines.packed.step import Step
from harness.engines.recipe import Recipe
from harness.engines.tokens import Tokens
from harness.measure.device import DTYPES
from harness.methods.context import Context

PREDICTION_TOKENS = {"cpu": 1024, "cuda": 4096}
CHECKED_ROWS = 3


class PackedEngine:
    def __init__(
        self, model: Any, tokenizer: Any, tokens: Tokens, recipe: Recipe, context: Context
    ) -> None:
        self._parts = anatomy(unwrap(model))
        precision = context.inspection.inputs["precision"]
        self._accelerator = accelerator = Accelerator(
            mixed_precision="no" if precision == "fp32" else precision,
            cpu=context.task.hardware.device == "cpu",
        )
        self._device, self._dtype = accelerator.device, DTYPES[precision]
        self._on_gpu = self._device.type == "cuda"
        self._tokenizer, self._recipe, self._context = tokenizer, recipe, context
        self._width = self._parts.layers[0].query.out_features

        # First the encoder, so that frozen layers never lie on the device in fp32 all at once.
        self.encoder = Encoder(self._parts, self._dtype, accelerator)
        self.model = model.to(self._device)
        self.optimizer = recipe.optimizer(model, capturable=self._on_gpu)
        self.scaler = accelerator.scaler
        self.step = Step(self.encoder, recipe.loss(self._device), self.optimizer, accelerator)
        if not self._on_gpu and (words := model.get_input_embeddings()).weight.requires_grad:
            self.step.keep_gradient(words)
        self.graphs: Graphs | None = None
        self.packer = Packer(
            tokens,
            best_layout(self._device, self._dtype, self._width // self._parts.heads),
            self._parts.pad_id,
            # Each new shape costs a graph on a GPU, and a new kernel for bf16 on a CPU.
            multiple=64 if self._on_gpu else 1 if precision == "fp32" else 32,
        )

    def warm_up(self) -> None:
        self._check_forward()
        if self._on_gpu:
            self._capture()

    def train(self, judge: EpochJudge) -> None:
        run_epochs(self, judge)
        self.graphs = None

    def begin_epoch(self, dropout_seed: int) -> None:
        self.set_training(True)
        self.encoder.dropout.seed(dropout_seed)

    def learn(self, rows: np.ndarray, lr: float) -> None:
        self.step.set_lr(lr)
        self.take_step(rows)

    def take_loss_sum(self) -> float:
        return self.step.take_loss_sum()

    def take_step(self, rows: np.ndarray) -> None:
        shape, packed = self.packer.pack(rows, self._recipe.labels)
        if self.graphs:
            self.graphs.replay(shape, packed)
        else:
            self.step(self.on_device(shape, packed))

    @torch.no_grad()
    def logits(self, tokens: Tokens) -> np.ndarray:
        self.set_training(False)
        packer = Packer(tokens, self.packer.layout, self.packer.pad_id, self.packer.multiple)
        order = np.argsort(-tokens.lengths, kind="stable")
        batches = _within_budget(order, tokens.lengths, PREDICTION_TOKENS[self._device.type])
        logits = torch.cat([self.encoder(self.on_device(*packer.pack(rows))) for rows in batches])
        return logits.cpu().numpy()[order.argsort()]

    def set_training(self, training: bool) -> None:
        self.model.train(training)
        self.encoder.dropout.training = training

    def on_device(self, shape: Shape, packed: np.ndarray) -> Batch:
        return Batch.view(shape, torch.from_numpy(packed).to(self._device, non_blocking=True))

    def _check_forward(self) -> None:
        self.set_training(False)
        rows = self._recipe.batches(0)[0][:CHECKED_ROWS]
        features = [self.packer.tokens[row] for row in rows]
        padded = self._tokenizer.pad(features, return_tensors="pt")
        with torch.no_grad(), self._accelerator.autocast():
            library = self.model(**padded.to(self._device), output_hidden_states=True)
        batch = self.on_device(*self.packer.pack(rows))
        checks.check_forward(self.encoder, batch, library, self._dtype)

    def _capture(self) -> None:
        """The batches are known ahead, so every shape is captured before the first step."""
        self.set_training(True)
        recipe, graphs = self._recipe, Graphs(self.step)
        examples = {
            self.packer.shape(rows): rows
            for epoch in range(recipe.settings.epochs)
            for rows in recipe.batches(epoch)
        }
        largest_first = [
            self.packer.pack(examples[shape], recipe.labels)
            for shape in sorted(examples, reverse=True)
        ]
        with graphs.on_capture_stream():
            batch = self.on_device(*largest_first[0])
            checks.check_attention_gradient(self.encoder, batch, self._width, self._dtype)
            eager = checks.step_outcome(self.step, self.encoder, lambda: self.step(batch))
        try:
            for shape, packed in largest_first:
                graphs.capture(shape, packed)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise NotCovered(f"its step could not be captured as a CUDA graph ({cause})") from None
        replayed = checks.step_outcome(
            self.step, self.encoder, lambda: graphs.replay(*largest_first[0])
        )
        checks.check_replay(replayed, eager, self._dtype)
        self.graphs = graphs


def _within_budget(order: np.ndarray, lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Cut rows that are sorted longest first into batches of at most `budget` tokens."""
    start = 0
    while start < len(order):
        count = max(1, budget // lengths[order[start]])
        yield order[start : start + count]
        start += count
