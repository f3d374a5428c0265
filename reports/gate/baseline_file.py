"""The baseline file: what a later comparison needs of a run, and no texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError, model_validator

from harness.errors import InputError
from harness.metrics import Metric
from harness.store.folder import written_whole
from harness.store.records import Hardware

FORMAT = "finetune-bench baseline"
FORMAT_VERSION = 1

# A long list is one string, so that the file stays small and a diff shows a line a seed.
Numbers = Annotated[str, Field(pattern=r"^[0-9]{1,6}( [0-9]{1,6})*$")]
Hashes = Annotated[str, Field(pattern=r"^[0-9a-f]{16}( [0-9a-f]{16})*$")]
Measured = Annotated[float, Field(gt=1e-12, lt=1e18)]


class Spent(BaseModel):
    """What a trial cost, and where."""

    hardware: Hardware
    fit_s: Measured | None = None
    memory_bytes: Measured | None = None
    memory_source: str | None = None
    disturbed: bool = False


class BaselineTrial(BaseModel):
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    spent: Spent
    predicted: Numbers


class BaselineConfig(BaseModel):
    name: str
    deterministic: bool
    facts: dict[str, str]
    """Method, settings and library versions, to say later what has changed."""
    trials: Annotated[list[BaselineTrial], Field(min_length=1)]

    @property
    def seeds(self) -> list[int]:
        return [trial.seed for trial in self.trials]


class BaselineData(BaseModel):
    labels: list[str]
    train_rows: NonNegativeInt
    test_hashes: Hashes
    test_labels: Numbers
    also_in_train: Hashes | None = None
    """The test texts that train had too."""


class _Header(BaseModel):
    format: Literal["finetune-bench baseline"]
    format_version: Annotated[int, Field(ge=1)]


class Baseline(_Header):
    suite: str
    metric: Metric
    metric_labels: list[str] | None = None
    configs: Annotated[list[BaselineConfig], Field(min_length=1)]
    data: BaselineData

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        data, names = self.data, [config.name for config in self.configs]
        lists: list[Sequence[object]] = [data.labels, names, *(c.seeds for c in self.configs)]
        for listed in lists:
            if len(set(listed)) < len(listed):
                raise ValueError("a label, config or seed is listed twice")
        rows = data.test_hashes.count(" ") + 1
        predicted = [trial.predicted for config in self.configs for trial in config.trials]
        for classes in map(read_numbers, [data.test_labels, *predicted]):
            if len(classes) != rows or classes.max() >= len(data.labels):
                raise ValueError("labels or predictions do not give one known class a test row")
        return self


def numbers_text(numbers: np.ndarray) -> str:
    return " ".join(map(str, numbers.tolist()))


def read_numbers(text: str) -> np.ndarray:
    return np.fromstring(text, np.int32, sep=" ")


def hashes_text(hashes: np.ndarray) -> str:
    return hashes.astype(">u8").tobytes().hex(" ", 8)


def read_hashes(text: str | None) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(text or ""), ">u8").astype(np.uint64)


def read_baseline(path: Path) -> Baseline:
    if not path.is_file():
        raise InputError(
            f"The baseline {path} is not a file. Write one with `bench baseline RUN --out FILE`."
        )
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := _Header.model_validate_json(text).format_version) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade finetune-bench."
            )
        return Baseline.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or 'its content'}: {first['msg']}"
    except (OSError, UnicodeDecodeError) as error:
        cause = str(error)
    raise InputError(
        f"{path} is damaged or is not a baseline ({cause}). "
        "Restore it from version control, or write a new one with `bench baseline`."
    )


def write_baseline(baseline: Baseline, path: Path) -> None:
    """It replaces an earlier baseline, even a damaged one, and no other file."""
    try:
        if path.exists() and not (path.is_file() and _is_empty_or_baseline(path)):
            raise InputError(f"{path} exists and is not a baseline. Choose another --out.")
        with written_whole(path) as draft:
            text = baseline.model_dump_json(indent=1, exclude_none=True)
            draft.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error}. Choose another --out.") from None


def _is_empty_or_baseline(path: Path) -> bool:
    content = path.read_bytes()
    return not content or f'"{FORMAT}"'.encode() in content
