"""Fit a method in this process, without a run around it."""

import numpy as np

from harness.data.examples import Examples
from harness.measure.clock import Clock
from harness.methods.base import Task
from harness.methods.context import Context
from harness.store.records import Hardware
from harness.suite.schema import Study


def labelled(texts, classes, pairs=None):
    numbers = np.arange(len(texts))
    return Examples(list(texts), pairs, np.array(classes), numbers, numbers)


def split_of(dataset, split):
    rows = dataset.rows[dataset.rows["split"] == split]
    return labelled(rows["text"].tolist(), rows["label"])


def context_for(method, labels, folder, seed=0, device="cpu"):
    hardware = Hardware(device=device, name=device, threads=1)
    task = Task(
        rows_file=folder / "rows.parquet",
        labels=labels,
        rows={},
        source_rows={},
        hardware=hardware,
        cache=folder,
    )
    study = Study(name="fit", data={"source": "none"})
    return Context(seed, study, task, method.inspect(task), folder, Clock(), lambda done: None)


def fit(method, train, labels, folder, **options):
    return method.fit(train, train, context_for(method, labels, folder, **options))
