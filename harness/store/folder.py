"""Where each file of a run lies, and how it is read and written."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel, ValidationError

from harness.errors import InputError
from harness.store.records import FORMAT_VERSION, Audit, Run, RunConfig, Trial

Record = TypeVar("Record", bound=BaseModel)

TRIAL_FILE = "trial.json"
PREDICTIONS_FILE = "predictions.parquet"
SAMPLES_FILE = "samples.parquet"


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.run_file = self.path / "run.json"
        self.report_dir = self.path / "report"

    def data_dir(self, fingerprint: str) -> Path:
        return self.path / "data" / fingerprint

    def trial_dir(self, key: str) -> Path:
        return self.path / "trials" / key

    def model_dir(self, key: str) -> Path:
        return self.path / "models" / key

    def checkpoint_dir(self, key: str) -> Path:
        return self.path / "checkpoints" / key

    def run(self) -> Run:
        if not self.run_file.is_file():
            raise InputError(
                f"{self.path} is not a run folder: it has no run.json. "
                "Give the folder that `bench run` wrote."
            )
        self._refuse_links()
        version = read_record(self.run_file, _Versioned).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade finetune-bench."
            )
        return read_record(self.run_file, Run)

    def trial(self, key: str) -> Trial | None:
        """None for a trial that has not run yet."""
        path = self.trial_dir(key) / TRIAL_FILE
        return read_record(path, Trial) if path.exists() else None

    def trials(self, config: RunConfig) -> list[Trial]:
        """The config's trials that have run, failed ones too, in the order of its seeds."""
        return [trial for key in config.trials.values() if (trial := self.trial(key))]

    def audit(self, fingerprint: str) -> Audit:
        return read_record(self.data_dir(fingerprint) / "audit.json", Audit)

    def examples(self, fingerprint: str) -> pd.DataFrame:
        """Validation rows, then test rows: split, id, text, pair (for pairs), label (its name)."""
        return _read_table(self.data_dir(fingerprint) / "examples.parquet")

    def hashes(self, fingerprint: str) -> pd.DataFrame:
        """Every row of the three splits, in order: split, and a hash of its normalised text."""
        return _read_table(self.data_dir(fingerprint) / "hashes.parquet")

    def predictions(self, key: str) -> pd.DataFrame:
        """split, id, predicted (a label's name), and score_<label> where the method has scores.

        Within a split the rows are in the order of `examples`. A `predictions` row has test only.
        """
        return _read_table(self.trial_dir(key) / PREDICTIONS_FILE)

    def samples(self, key: str) -> pd.DataFrame:
        """elapsed_s, host_bytes, device_bytes, power_w. No rows where costs were not measured."""
        return _read_table(self.trial_dir(key) / SAMPLES_FILE)

    def _refuse_links(self) -> None:
        """A link in someone else's run could make a report read or overwrite any file."""
        root = self.path.resolve()
        for path in self.path.rglob("*"):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                raise InputError(
                    f"{path} is a link that leaves the run folder. "
                    "Remove it, or put a copy of its target in its place."
                )


class _Versioned(BaseModel):
    format_version: int


def read_record(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its content"
        raise _damaged(path, f"{where}: {first['msg']}") from None
    except OSError as error:
        raise _damaged(path, error.strerror) from None


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise _damaged(path, str(error).partition("\n")[0]) from None


def _damaged(path: Path, cause: str | None) -> InputError:
    return InputError(
        f"{path} is missing, damaged or not from finetune-bench ({cause}). "
        "Restore it from a copy, or use another folder."
    )


def write_record(path: Path, record: BaseModel) -> None:
    with written_whole(path) as draft:
        draft.write_text(record.model_dump_json(indent=1), encoding="utf-8")
        flush(draft)


def flush(path: Path) -> None:
    """Force a file or folder to disk, or a machine that is taken away may leave it empty."""
    for file in files_under(path):
        with file.open("rb+") as opened:
            os.fsync(opened.fileno())


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a path to write; it replaces `path` only once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def files_under(path: Path) -> list[Path]:
    """A file itself, or all in a folder."""
    return [file for file in [path, *sorted(path.rglob("*"))] if file.is_file()]


def input_files(path: Path) -> list[Path]:
    """Without those in hidden folders: a clone's .git may hold a token."""
    return [
        file
        for file in files_under(path)
        if not any(folder.startswith(".") for folder in file.relative_to(path).parts[:-1])
    ]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
