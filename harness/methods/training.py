"""The settings that every method trained by gradient steps has."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from harness.methods.base import Cleaned

Share = Annotated[float, Field(ge=0, lt=1)]


class Training(Cleaned):
    lr: PositiveFloat
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 16
    schedule: Literal["linear", "constant", "one_cycle"] = "linear"
    warmup: Share = 0.1
    weight_decay: NonNegativeFloat = 0.01
    loss: Literal["plain", "weighted"] = "plain"
    patience: PositiveInt | None = None

    uses_gpu = True

    @property
    def rows_per_step(self) -> int:
        """How many rows one update learns from."""
        return self.batch_size
