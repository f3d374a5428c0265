"""The costs that a report weighs a score against."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from harness.store.records import Trial
from reports import words
from reports.results import Reading, Results


@dataclass(frozen=True)
class Cost:
    column: str
    """Its name in summary.csv."""
    title: str
    read: Reading
    show: Callable[[float], str]
    unit: str = ""
    unit_size: float = 1
    """Of `unit`, on a figure's axis."""
    higher_is_better: bool = False


def _trainable(trial: Trial) -> int | None:
    return trial.details.parameters.trainable if trial.details.parameters else None


def _saved_bytes(trial: Trial) -> int | None:
    """A model that was only prompted saves a name and no weights, which is no size to compare."""
    return None if _trainable(trial) == 0 else trial.model_bytes


def _epoch_s(trial: Trial) -> float | None:
    return fmean(epoch.train_s for epoch in trial.epochs) if trial.epochs else None


TIME = Cost("fit_s", "fit time", lambda trial: trial.times.fit_s, words.seconds, "s")
EPOCH_TIME = Cost("epoch_s", "time an epoch", _epoch_s, words.seconds, "s")
TRIAL_TIME = Cost("trial_s", "trial time", lambda trial: trial.times.trial_s, words.seconds, "s")
HOST_MEMORY = Cost(
    "peak_host_bytes",
    "host memory",
    lambda trial: trial.usage.peak_host_bytes,
    words.size,
    "MiB",
    2**20,
)
GPU_MEMORY = Cost(
    "peak_device_bytes",
    "GPU memory",
    lambda trial: trial.usage.peak_device_bytes,
    words.size,
    "MiB",
    2**20,
)
ENERGY = Cost("energy_j", "energy", lambda trial: trial.usage.energy_j, words.joules, "J")
PARAMETERS = Cost("trainable_params", "trainable parameters", _trainable, words.count)
SIZE = Cost("model_bytes", "saved size", _saved_bytes, words.size, "MiB", 2**20)
PREDICTION_SPEED = Cost(
    "predict_rows_per_s",
    "prediction speed",
    lambda trial: trial.predict_rows_per_s,
    words.count,
    "rows/s",
    higher_is_better=True,
)


def memory(results: Results) -> Cost:
    """One kind for the whole run: host and GPU memory never share a column or an axis."""
    return GPU_MEMORY if results.on_gpu else HOST_MEMORY


def for_verdict(results: Results) -> dict[str, Cost]:
    return {"time": TIME, "memory": memory(results), "size": SIZE}
