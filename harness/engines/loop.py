"""The one training loop: `packed`, the word models and the heads differ only in their step."""

from typing import Protocol

import numpy as np

from harness.engines.epochs import EpochJudge


class Learner(Protocol):
    def begin_epoch(self, dropout_seed: int) -> None: ...

    def learn(self, rows: np.ndarray, lr: float) -> None:
        """Update the weights once, from these training rows."""

    def take_loss_sum(self) -> float:
        """The sum of the steps' losses since the last call."""


def run_epochs(learner: Learner, judge: EpochJudge) -> None:
    """The epochs that the context does not have yet."""
    recipe, context = judge.recipe, judge.context
    done = len(context.epochs) * recipe.steps_per_epoch
    for epoch in range(len(context.epochs), recipe.settings.epochs):
        with context.clock.phase("train"):
            learner.begin_epoch(recipe.dropout_seed(epoch))
            for rows in recipe.batches(epoch):
                learner.learn(rows, recipe.settings.lr * recipe.lr_factor(done))
                done += 1
                context.on_step(done)
        if judge.should_stop(learner.take_loss_sum() / recipe.steps_per_epoch):
            break
