"""What training the body and training only the head share."""

from functools import partial
from typing import Any

import numpy as np
from accelerate import Accelerator
from torch import Tensor

from harness.engines.epochs import EpochJudge
from harness.engines.loop import run_epochs
from harness.engines.packed.encoder import Encoder
from harness.engines.packed.forward import PackedModel
from harness.engines.packed.step import Step
from harness.engines.recipe import Recipe
from harness.engines.tokens import Tokens
from harness.methods.context import Context

CHECKED_ROWS = 3


class PackedLearner(PackedModel):
    def __init__(
        self, model: Any, tokenizer: Any, tokens: Tokens, recipe: Recipe, context: Context
    ) -> None:
        precision = context.inspection.inputs["precision"]
        accelerator = Accelerator(
            mixed_precision="no" if precision == "fp32" else precision,
            cpu=context.task.hardware.device == "cpu",
        )
        super().__init__(model, tokenizer, accelerator.device, precision, accelerator.autocast)
        self._recipe, self._context = recipe, context
        self.packer = self.packer_of(tokens)
        self.optimizer = recipe.optimizer(model, capturable=self._on_gpu)
        self.scaler = accelerator.scaler
        forward = partial(self.forward, self.encoder)
        self.step = Step(forward, recipe.loss(self._device), self.optimizer, accelerator)

    @staticmethod
    def forward(encoder: Encoder, batch: Any) -> Tensor:
        """Static, or a cycle would let the collector free graphs during another capture."""
        raise NotImplementedError

    def take_step(self, rows: np.ndarray) -> None:
        raise NotImplementedError

    def warm_up(self) -> None:
        self.check_forward(self.packer.tokens, self._recipe.batches(0)[0][:CHECKED_ROWS])

    def train(self, judge: EpochJudge) -> None:
        run_epochs(self, judge)

    def begin_epoch(self, dropout_seed: int) -> None:
        self.set_training(True)
        self.encoder.dropout.seed(dropout_seed)

    def learn(self, rows: np.ndarray, lr: float) -> None:
        self.step.set_lr(lr)
        self.take_step(rows)

    def take_loss_sum(self) -> float:
        return self.step.take_loss_sum()
