"""What a method gets from its trial: the clock, progress and the choice of the best epoch."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from harness.measure.clock import Clock
from harness.methods.base import Inspection, Prediction, Task
from harness.metrics import all_scores
from harness.store.records import Details, Epoch
from harness.suite.schema import Study


@dataclass
class Context:
    seed: int
    study: Study
    task: Task
    inspection: Inspection
    scratch: Path
    """This trial's own folder. It outlives an interrupted attempt, and goes when one succeeds."""
    clock: Clock
    on_step: Callable[[int], None]
    """Called with the number of steps done so far."""
    checkpoint_after_s: float = math.inf
    watch: Callable[[], list[str]] = list
    """Gives what has disturbed this attempt's measurements."""
    details: Details = field(default_factory=Details)
    epochs: list[Epoch] = field(default_factory=list)
    best_epoch: int | None = None
    best_validation: Prediction | None = None
    resumed_after_epoch: int | None = None
    disturbed_earlier: list[str] = field(default_factory=list)

    def resume(
        self,
        epochs: list[Epoch],
        best_epoch: int,
        best_validation: Prediction,
        disturbed: list[str],
    ) -> None:
        self.epochs, self.resumed_after_epoch = epochs, len(epochs)
        self.disturbed_earlier = disturbed
        self.best_epoch, self.best_validation = best_epoch, best_validation
        self.clock.carried |= {
            "train": sum(epoch.train_s for epoch in epochs),
            "validation": sum(epoch.validation_s for epoch in epochs),
        }

    def disturbances(self) -> list[str]:
        """The times of earlier attempts count, and so does what disturbed them."""
        return list(dict.fromkeys([*self.disturbed_earlier, *self.watch()]))

    def scores(self, truth: np.ndarray, prediction: Prediction) -> dict[str, float]:
        if prediction.scores is not None and not np.isfinite(prediction.scores).all():
            raise FloatingPointError("The model's outputs became NaN or infinite.")
        labels = self.task.labels
        return all_scores(truth, prediction.labels, len(labels), self.study.metric_classes(labels))

    def end_epoch(
        self, steps: int, loss: float, truth: np.ndarray, predict: Callable[[], Prediction]
    ) -> int:
        """Validate and record the epoch. Return how many epochs ago the best one was."""
        with self.clock.phase("validation"):
            prediction = predict()
            scores = self.scores(truth, prediction)
        number, metric = len(self.epochs) + 1, self.study.metric
        if all(scores[metric] > earlier.scores[metric] for earlier in self.epochs):
            self.best_epoch, self.best_validation = number, prediction
        self.epochs.append(
            Epoch(
                epoch=number,
                steps=steps,
                train_s=self.clock.last("train"),
                validation_s=self.clock.last("validation"),
                elapsed_s=self.clock.fit_s(),
                loss=loss if math.isfinite(loss) else None,
                scores=scores,
            )
        )
        return number - (self.best_epoch or number)
