"""The runner's writes to a run folder."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile, gettempdir

import numpy as np
from filelock import FileLock, Timeout

from harness.data.audit import audit
from harness.data.examples import Dataset
from harness.errors import InputError
from harness.store.folder import TRIAL_FILE, RunFolder, digest, flush, write_record, written_whole
from harness.store.records import Run, Trial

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
    try:
        lock = FileLock(_lock_file(folder), timeout=0)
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


def _lock_file(folder: RunFolder) -> Path:
    """Where a mounted drive has no locks, one on this machine's own disk.

    A mere marker file on the drive would outlive a machine that is taken away, and bar its heir.
    """
    folder.path.mkdir(parents=True, exist_ok=True)
    if sys.platform != "win32":
        import fcntl

        with TemporaryFile(dir=folder.path, suffix=LOCK_FILE) as probe:
            try:
                fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return Path(gettempdir(), f"finetune-bench-{digest(str(folder.path.resolve()))}")
    return folder.path / LOCK_FILE


def write_data(folder: RunFolder, dataset: Dataset) -> None:
    place = folder.data_dir(dataset.fingerprint)
    rows = dataset.rows[dataset.rows["split"] != "train"].drop(columns="position")
    with written_whole(place / "examples.parquet") as draft:
        rows.assign(label=np.array(dataset.labels)[rows["label"]]).to_parquet(draft, index=False)
    with written_whole(place / "hashes.parquet") as draft:
        dataset.rows[["split"]].assign(hash=dataset.keys).to_parquet(draft, index=False)
    flush(place)
    write_record(place / "audit.json", audit(dataset))


def prepare_work(folder: RunFolder, key: str) -> Path:
    """The folder that a worker writes to. An earlier attempt's checkpoints stay in it."""
    work = folder.checkpoint_dir(key)
    _clear(work, keep="scratch")
    (work / "trial").mkdir(parents=True)
    return work


def drop_checkpoints(folder: RunFolder, run: Run, finished: Iterable[str]) -> None:
    """Those of trials that have finished, or that the run no longer has."""
    keys = {key for config in run.configs for key in config.trials.values()}
    keys |= {candidate.trial for config in run.configs for candidate in config.search}
    open_ = keys - set(finished)
    for work in folder.path.glob("checkpoints/*"):
        if work.name not in open_:
            shutil.rmtree(work, ignore_errors=True)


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
