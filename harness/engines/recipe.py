"""What decides the update, whichever engine computes it: batches, loss, optimiser, schedule."""

import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
import torch.nn.functional as F

from harness.methods.training import Training

MAX_GRAD_NORM = 1.0
# OneCycleLR's defaults, as shares of the peak rate.
CYCLE_START = 1 / 25
CYCLE_END = CYCLE_START / 1e4

Settings = TypeVar("Settings", bound=Training)


@dataclass(frozen=True)
class Recipe(Generic[Settings]):
    settings: Settings
    labels: np.ndarray
    """Of the training rows."""
    classes: int
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.labels) / self.settings.rows_per_step)

    def order(self, epoch: int) -> np.ndarray:
        # Not seed + epoch, which would make neighbouring seeds share their orders.
        return np.random.default_rng([self.seed, epoch]).permutation(len(self.labels))

    def batches(self, epoch: int) -> list[np.ndarray]:
        size = self.settings.rows_per_step
        return np.split(self.order(epoch), range(size, len(self.labels), size))

    def dropout_seed(self, epoch: int) -> int:
        """Each epoch starts its own stream, so that a resumed trial needs no generator's state."""
        return int(np.random.default_rng([self.seed, epoch, 1]).integers(2**63))

    def lr_factor(self, step: int) -> float:
        total = self.steps_per_epoch * self.settings.epochs
        if self.settings.schedule == "one_cycle":
            return _one_cycle(step, total, self.settings.warmup)
        # At least one step is left after the warm-up, whose first step has a rate of 0.
        warmup = min(math.ceil(total * self.settings.warmup), total - 1)
        if step < warmup:
            return step / warmup
        return 1.0 if self.settings.schedule == "constant" else (total - step) / (total - warmup)

    def optimizer(self, model: Any, capturable: bool = False) -> torch.optim.AdamW:
        """Fused AdamW. As in Trainer, biases and norms get no weight decay."""
        trained = [tensor for tensor in model.parameters() if tensor.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in trained if p.ndim > 1]},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        lr = self.settings.lr
        return torch.optim.AdamW(
            groups,
            lr=torch.tensor(lr, device=trained[0].device) if capturable else lr,
            weight_decay=self.settings.weight_decay,
            fused=True,
            capturable=capturable,
        )

    def loss(self, device: torch.device) -> "Loss":
        if self.settings.loss == "plain":
            return Loss(None)
        counts = np.bincount(self.labels, minlength=self.classes).clip(min=1)
        weights = len(self.labels) / (self.classes * counts)
        return Loss(torch.tensor(weights, dtype=torch.float32, device=device))


@dataclass(frozen=True)
class Loss:
    class_weights: torch.Tensor | None

    def __call__(self, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return F.cross_entropy(logits.float(), labels.long(), self.class_weights)

    def weight(self, labels: torch.Tensor) -> torch.Tensor | int:
        """What the mean over these rows divides by, and so their say in a larger batch."""
        return len(labels) if self.class_weights is None else self.class_weights[labels].sum()


def _one_cycle(step: int, total: int, rising_share: float) -> float:
    """The rates of torch's OneCycleLR. A rise of one step or less starts at the peak."""
    peak = max(total * rising_share - 1, 0)
    if step < peak:
        start, end, progress = CYCLE_START, 1.0, step / peak
    else:
        start, end, progress = 1.0, CYCLE_END, (step - peak) / (total - 1 - peak or 1)
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2
