"""What happens between epochs on either engine: validate, keep the best weights, stop early."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.engines.checkpoint import Checkpoints
from harness.engines.recipe import Recipe
from harness.methods.base import Prediction
from harness.methods.context import Context


@dataclass(frozen=True)
class EpochJudge:
    recipe: Recipe
    context: Context
    checkpoints: Checkpoints
    truth: np.ndarray
    predict: Callable[[], Prediction]

    def should_stop(self, loss: float) -> bool:
        settings, context = self.recipe.settings, self.context
        since_best = context.end_epoch(self.recipe.steps_per_epoch, loss, self.truth, self.predict)
        if len(context.epochs) == settings.epochs or since_best == settings.patience:
            return True
        if since_best == 0:
            with context.clock.phase("save"):
                self.checkpoints.save_best()
        if context.clock.at_risk_s() >= context.checkpoint_after_s:
            with context.clock.phase("checkpoint"):
                self.checkpoints.save()
        return False

    def restore_best(self) -> None:
        if self.context.best_epoch != len(self.context.epochs):
            with self.context.clock.phase("save"):
                self.checkpoints.restore_best()
