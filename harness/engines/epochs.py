"""What happens between epochs on either engine: validate, keep the best weights, stop early."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from harness.engines.recipe import Recipe
from harness.methods.base import Prediction
from harness.methods.context import Context


@dataclass(frozen=True)
class EpochJudge:
    model: Any
    recipe: Recipe
    context: Context
    truth: np.ndarray
    predict: Callable[[], Prediction]

    def should_stop(self, loss: float) -> bool:
        settings = self.recipe.settings
        since_best = self.context.end_epoch(
            self.recipe.steps_per_epoch, loss, self.truth, self.predict
        )
        if since_best == 0 and len(self.context.epochs) < settings.epochs:
            # On disk, so that a second copy of the weights is no part of the memory figure.
            with self.context.clock.phase("save"):
                save_file(self._trained(), self._file)
        return settings.patience is not None and since_best >= settings.patience

    def restore_best(self) -> None:
        if self.context.best_epoch != len(self.context.epochs):
            with self.context.clock.phase("save"), safe_open(self._file, "pt") as best:
                for name, tensor in self._trained().items():
                    tensor.copy_(best.get_tensor(name))

    @property
    def _file(self) -> str:
        return str(self.context.scratch / "best.safetensors")

    def _trained(self) -> dict[str, torch.Tensor]:
        return {name: p.detach() for name, p in self.model.named_parameters() if p.requires_grad}
