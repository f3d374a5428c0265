"""The settings that the word models and the heads share. It imports without torch."""

import math
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from harness.methods.base import Inspection, Task
from harness.methods.training import Share, Training


class NetworkTraining(Training):
    lr: PositiveFloat = 2e-3
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 32
    warmup: Share = 0.0
    patience: PositiveInt | None = 5
    min_delta: NonNegativeFloat = 0.0
    """A smaller gain in the validation score does not renew the patience."""
    optimizer: Literal["adamw", "adam"] = "adamw"
    dropout: Share = 0.5
    max_length: PositiveInt = 128

    def inspect(self, task: Task) -> Inspection:
        return Inspection(steps=self.epochs * math.ceil(task.rows["train"] / self.batch_size))
