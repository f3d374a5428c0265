"""Run a plug-in's method, and see to what the built-in ones do by themselves."""

import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.examples import Examples
from harness.errors import InputError
from harness.methods.base import Method, Prediction
from harness.methods.context import Context
from harness.methods.plugin import plugin_digest
from harness.running.job import Job


def fit(
    job: Job, method: Method, train: Examples, validation: Examples, context: Context
) -> "Checked":
    assert job.plugin_file
    if plugin_digest(job.method, job.plugin_file) != job.inputs["plug-in"]:
        raise InputError(f"{job.plugin_file.name} was edited during the run. Run it again.")
    random.seed(job.seed)
    np.random.seed(job.seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(job.seed)
    with context.clock.rest_as("train"):
        return Checked(method.fit(train, validation, context), len(context.task.labels))


@dataclass(frozen=True)
class Checked:
    classifier: Any
    classes: int

    def predict(self, examples: Examples) -> Prediction:
        given = self.classifier.predict(Examples.unlabelled(examples.texts, examples.pairs))
        if not isinstance(given, Prediction):
            raise TypeError(f"`predict` gave {type(given).__name__}. Return a bench.Prediction.")
        labels, shape = np.asarray(given.labels), (len(examples), self.classes)
        numbers = labels.dtype.kind in "iu" and np.isin(labels, range(self.classes)).all()
        if labels.shape != shape[:1] or not numbers:
            raise ValueError(
                f"`predict` must give {shape[0]:,} labels, each a number from 0 to {shape[1] - 1}."
            )
        if given.scores is not None and np.shape(given.scores) != shape:
            raise ValueError(
                f"`predict` gave scores of shape {np.shape(given.scores)}. Give {shape}: "
                "a row a text and a column a class."
            )
        return Prediction(labels, None if given.scores is None else np.asarray(given.scores))

    def save(self, folder: Path) -> None:
        if hasattr(self.classifier, "save"):
            self.classifier.save(folder)
