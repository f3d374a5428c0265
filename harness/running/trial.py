"""One config with one seed: train, predict, measure, and write a folder."""

import os
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Timer
from time import perf_counter

import numpy as np
import pandas as pd

from harness.data.examples import SPLITS, Examples
from harness.measure.clock import Clock
from harness.measure.monitor import Monitor
from harness.measure.nvml import Gpu
from harness.methods.base import Method, Prediction
from harness.methods.context import Context
from harness.running import guest
from harness.running.failures import TIMED_OUT, from_exception
from harness.running.job import Job
from harness.running.models import folder_bytes
from harness.running.server import Emit
from harness.store.folder import PREDICTIONS_FILE, SAMPLES_FILE, TRIAL_FILE, write_record
from harness.store.records import Trial

PROGRESS_INTERVAL_S = 0.2


def run_trial(job: Job, folder: Path, emit: Emit) -> None:
    """Write `folder`/trial and `folder`/model. A failure is recorded, not raised."""
    method, trial = job.kind(**job.settings), job.blank_trial()
    if job.timeout_s:
        Timer(job.timeout_s, os._exit, [TIMED_OUT]).start()
    for name in ("trial", "model", "scratch"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    synchronize: Callable[[], None] = lambda: None  # noqa: E731
    if job.gpu_uuid:
        from harness.measure import device

        synchronize = device.synchronizer("cuda")
    clock = Clock(synchronize, lambda phase: emit("phase", phase=phase))
    monitor = Monitor(job.hardware, Gpu.find(job.gpu_uuid) if job.gpu_uuid else None)
    context = Context(
        job.seed,
        job.study,
        job.task,
        job.inspection,
        folder / "scratch",
        clock,
        _throttled(emit),
        job.checkpoint_after_s,
        lambda: monitor.disturbances(clock.compared_windows()),
    )
    with monitor:
        try:
            _train_and_test(job, method, context, trial, folder)
            trial.status = "ok"
        except Exception as error:
            traceback.print_exc()
            trial.failure = from_exception(error)
    # The energy of an interrupted attempt is not known, and a part would pass for the whole.
    usage, trace = monitor.summarize([] if context.resumed_after_epoch else clock.fit_windows())
    usage.disturbed = context.disturbances()
    if job.gpu_uuid:
        device.add_allocator_peaks(usage)
    trial.details, trial.epochs = context.details, context.epochs
    trial.best_epoch, trial.resumed_after_epoch = context.best_epoch, context.resumed_after_epoch
    if method.trains:
        trial.times, trial.usage = clock.times(), usage
    (trace if method.trains else trace[:0]).to_parquet(folder / "trial" / SAMPLES_FILE)
    write_record(folder / "trial" / TRIAL_FILE, trial)


def _train_and_test(job: Job, method: Method, context: Context, trial: Trial, folder: Path) -> None:
    clock, labels = context.clock, context.task.labels
    with clock.phase("load"):
        train, validation, test = (Examples.read(context.task.rows_file, s) for s in SPLITS)
    fit = partial(guest.fit, job, method) if job.plugin_file else method.fit
    classifier = fit(train, validation, context)
    tables = []
    if method.trains:
        if (prediction := context.best_validation) is None:
            with clock.phase("validation"):
                prediction = classifier.predict(validation)
        trial.validation_scores = context.scores(validation.labels, prediction)
        tables.append(_table("validation", validation, prediction, labels))
    with clock.phase("predict"):
        prediction = classifier.predict(test)
    trial.test_scores = context.scores(test.labels, prediction)
    tables.append(_table("test", test, prediction, labels))
    pd.concat(tables, ignore_index=True).to_parquet(folder / "trial" / PREDICTIONS_FILE)
    if method.trains:
        trial.predict_rows_per_s = len(test) / clock.last("predict")
        with clock.phase("save"):
            classifier.save(folder / "model")
        trial.model_bytes = folder_bytes(folder / "model") or None


def _table(split: str, rows: Examples, prediction: Prediction, labels: list[str]) -> pd.DataFrame:
    columns = {"split": split, "id": rows.ids, "predicted": np.array(labels)[prediction.labels]}
    if prediction.scores is not None:
        scores = prediction.scores.astype(np.float32).T
        columns |= {f"score_{label}": each for label, each in zip(labels, scores, strict=True)}
    return pd.DataFrame(columns)


def _throttled(emit: Emit) -> Callable[[int], None]:
    last = 0.0

    def on_step(done: int) -> None:
        nonlocal last
        if (now := perf_counter()) - last > PROGRESS_INTERVAL_S:
            last = now
            emit("step", done=done)

    return on_step
