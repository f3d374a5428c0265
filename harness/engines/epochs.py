"""What happens between epochs: validate, keep the best weights, stop early."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
    min_delta: float = 0.0
    """A smaller gain can make the best epoch, but does not renew the patience."""

    @contextmanager
    def training(self) -> Iterator[None]:
        """Start from an earlier attempt's checkpoint, and end with the best epoch's weights."""
        with self.context.clock.phase("load"):
            self.checkpoints.resume()
        yield
        if self.context.best_epoch != len(self.context.epochs):
            with self.context.clock.phase("save"):
                self.checkpoints.restore_best()

    def should_stop(self, loss: float) -> bool:
        settings, context = self.recipe.settings, self.context
        since_best = context.end_epoch(self.recipe.steps_per_epoch, loss, self.truth, self.predict)
        if len(context.epochs) == settings.epochs or self._epochs_since_gain() == settings.patience:
            return True
        if since_best == 0:
            with context.clock.phase("save"):
                self.checkpoints.save_best()
        if context.clock.at_risk_s() >= context.checkpoint_after_s:
            with context.clock.phase("checkpoint"):
                self.checkpoints.save()
        return False

    def _epochs_since_gain(self) -> int:
        to_beat, since = -math.inf, 0
        for epoch in self.context.epochs:
            score, since = epoch.scores[self.context.study.metric], since + 1
            if score > to_beat:
                to_beat, since = score + self.min_delta, 0
        return since
