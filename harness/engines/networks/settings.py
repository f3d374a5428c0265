"""The settings that the word models and the heads share. It imports without torch."""

import math
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from harness.methods.base import Inspection, Task
from harness.methods.training import Share, Training

STEPS_AN_EPOCH, SMALLEST_BATCH, LARGEST_BATCH = 32, 2, 128


class NetworkTraining(Training):
    lr: PositiveFloat = 2e-3
    epochs: PositiveInt = 30
    batch_size: PositiveInt | None = None  # type: ignore[assignment]
    """By default it grows with the data: see `sized`."""
    warmup: Share = 0.0
    patience: PositiveInt | None = 5
    min_delta: NonNegativeFloat = 0.0
    """A smaller gain in the validation score does not renew the patience."""
    optimizer: Literal["adamw", "adam"] = "adamw"
    dropout: Share = 0.5
    max_length: PositiveInt = 128

    revision = 2

    def inspect(self, task: Task) -> Inspection:
        rows = task.rows["train"]
        return Inspection(steps=self.epochs * math.ceil(rows / self.sized(rows).batch_size))

    def sized(self, rows: int) -> Training:
        """With a batch size. On little data, large batches use up the patience before it learns."""
        size = self.batch_size or min(max(rows // STEPS_AN_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
        return self.model_copy(update={"batch_size": size})
