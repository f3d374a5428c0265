"""The runner's writes to a run folder."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from harness.data.audit import audit
from harness.data.copies import text_keys
from harness.data.examples import Dataset
from harness.errors import InputError
from harness.running.plan import Plan
from harness.store.folder import TRIAL_FILE, RunFolder, flush, write_record, written_whole
from harness.store.records import Run, RunConfig, Trial

LOCK_FILE = ".lock"


def earlier_run(folder: RunFolder) -> Run | None:
    """None for a folder that is new or empty. Any other must be a run."""
    if folder.run_file.exists():
        return folder.run()
    if folder.path.exists() and (
        not folder.path.is_dir()
        or any(not file.name.endswith((LOCK_FILE, ".run.json")) for file in folder.path.iterdir())
    ):
        raise InputError(f"{folder.path} exists and is not a run folder. Choose another --out.")
    return None


@contextmanager
def locked(folder: RunFolder) -> Iterator[None]:
    lock = FileLock(folder.path / LOCK_FILE, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder.path}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder.path}: {error}. Choose another --out.") from None
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder.path}: {error.strerror or error}. The finished trials are "
            "safe. Free some space or mend the cause, and run the same command to continue."
        ) from None
    finally:
        lock.release()


def describe_run(plan: Plan, folder: RunFolder, earlier: Run | None, partial: bool) -> Run:
    """The new run.json. A `partial` run, one with --only, keeps all else that the old one had."""
    study, dataset = plan.suite.study, plan.dataset
    entries = {
        config.name: RunConfig(
            name=config.name,
            method=config.method,
            settings=config.settings.model_dump(mode="json"),
            deterministic=config.settings.deterministic,
            trials={job.seed: job.key for job in plan.jobs if job.config == config.name},
        )
        for config in plan.suite.configs
        if config in plan.selected or config.name == study.baseline
    }
    if partial and earlier:
        _keep_the_rest(entries, plan, folder, earlier)
    order = dict.fromkeys([*(config.name for config in plan.suite.configs), *entries])
    configs = [entries[name] for name in order if name in entries]
    return Run(suite=study, data=dataset.fingerprint, labels=dataset.labels, configs=configs)


def _keep_the_rest(
    entries: dict[str, RunConfig], plan: Plan, folder: RunFolder, earlier: Run
) -> None:
    jobs = {job.config: job for job in plan.jobs}
    gpus = {job.hardware.name for job in plan.jobs if job.gpu_uuid}
    for old in earlier.configs:
        if job := jobs.get(old.name):
            # Its other seeds stay, as long as the seed is all that sets them apart.
            same = {s: key for s, key in old.trials.items() if key == job.with_seed(s).key}
            entries[old.name].trials = same | entries[old.name].trials
            continue
        trials = [trial for trial in folder.trials(old) if trial.status == "ok"]
        for trial in trials:
            differs = [k for k in ("data", "metric") if trial.inputs[k] != plan.jobs[0].inputs[k]]
            if gpus and trial.hardware.device == "cuda" and trial.hardware.name not in gpus:
                differs.append("GPU")
            if differs:
                raise InputError(
                    f"The {differs[0]} has changed since '{old.name}' was trained in "
                    f"{folder.path}, so its results cannot stand beside new ones. "
                    "Leave out --only, or choose another --out."
                )
        entries[old.name] = old if trials else old.model_copy(update={"trials": {}})


def write_data(folder: RunFolder, dataset: Dataset) -> None:
    place = folder.data_dir(dataset.fingerprint)
    rows = dataset.rows[dataset.rows["split"] != "train"].drop(columns="position")
    with written_whole(place / "examples.parquet") as draft:
        rows.assign(label=np.array(dataset.labels)[rows["label"]]).to_parquet(draft, index=False)
    with written_whole(place / "hashes.parquet") as draft:
        dataset.rows[["split"]].assign(hash=text_keys(dataset.rows)).to_parquet(draft, index=False)
    flush(place)
    write_record(place / "audit.json", audit(dataset))


def prepare_work(folder: RunFolder, key: str) -> Path:
    """The folder that a worker writes to. An earlier attempt's checkpoints stay in it."""
    work = folder.checkpoint_dir(key)
    _clear(work, keep="scratch")
    (work / "trial").mkdir(parents=True)
    return work


def tidy(folder: RunFolder, run: Run, finished: Iterable[str]) -> None:
    """Remove what a run that was killed just after a trial left behind."""
    for key in finished:
        shutil.rmtree(folder.checkpoint_dir(key), ignore_errors=True)
    for config in run.configs:
        keep_best_model(folder, run, config)


def commit(folder: RunFolder, trial: Trial, work: Path) -> None:
    """Move a worker's output into place. The trial exists from the last rename on."""
    write_record(work / "trial" / TRIAL_FILE, trial)
    moves = {"model": folder.model_dir(trial.key)} if trial.model_bytes else {}
    for name, target in (moves | {"trial": folder.trial_dir(trial.key)}).items():
        target.parent.mkdir(exist_ok=True)
        if target.exists():  # from an attempt that failed or was interrupted
            target.rename(work / f"old-{name}")
        flush(work / name)
        (work / name).rename(target)
    # Continuing from a checkpoint would only reach the same NaN.
    if trial.failure and trial.failure.cause != "nan":
        _clear(work, keep="scratch")
    else:
        shutil.rmtree(work)


def _clear(work: Path, keep: str) -> None:
    for part in work.glob("*"):
        if part.name != keep:
            shutil.rmtree(part)


def keep_best_model(folder: RunFolder, run: Run, config: RunConfig) -> None:
    saved = [t for t in folder.trials(config) if t.model_bytes and folder.model_dir(t.key).exists()]
    saved.sort(key=lambda trial: -trial.validation_scores[run.suite.metric])
    for trial in saved[1:]:
        shutil.rmtree(folder.model_dir(trial.key))
