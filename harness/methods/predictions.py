"""Test predictions that were made elsewhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field

from harness.errors import InputError
from harness.methods.base import Inspection, Method, Prediction, Task
from harness.store.folder import digest

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context


class Predictions(Method):
    file: str | Annotated[list[str], Field(min_length=1)]

    paths = ("file",)
    trains = False

    def for_seed(self, place: int) -> Self | None:
        files = [self.file] if isinstance(self.file, str) else self.file
        return type(self)(file=files[place]) if place < len(files) else None

    def inspect(self, task: Task) -> Inspection:
        return Inspection(inputs={"file": digest(_read(str(self.file), task).tolist())})

    def fit(self, train: "Examples", validation: "Examples", context: "Context") -> "Lookup":
        return Lookup(_read(str(self.file), context.task))


@dataclass(frozen=True)
class Lookup:
    labels: np.ndarray

    def predict(self, examples: "Examples") -> Prediction:
        return Prediction(self.labels[examples.positions])

    def save(self, folder: Path) -> None:
        raise NotImplementedError("Predictions that were made elsewhere have no model.")


def _read(file: str, task: Task) -> np.ndarray:
    """One class index for each row of the whole test split."""
    try:
        text = Path(file).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"Cannot read the predictions in {file}: {error}. "
            "Set `file` to a UTF-8 text file with one label a line."
        ) from None
    lines = [line.strip() for line in text.rstrip().splitlines()]
    if len(lines) != task.source_rows["test"]:
        raise InputError(
            f"{file} has {len(lines):,} lines, and the test split has "
            f"{task.source_rows['test']:,} rows. Give one label a line for the whole test split, "
            "in its order and with no header; `max_test` picks its rows from them."
        )
    names = {name.casefold(): index for index, name in enumerate(task.labels)}
    # Where the labels are themselves numbers, a line is a label and never a label's place.
    places = range(0 if any(name.lstrip("-").isdecimal() for name in names) else len(task.labels))
    known = {str(place): place for place in places} | names
    spelt = {f"{name}.0": index for name, index in known.items()} | known
    for number, line in enumerate(lines, 1):
        if line.casefold() not in spelt:
            raise InputError(
                f"Line {number} of {file} reads {line[:60]!r}, which is no label. "
                f"Use one of: {', '.join(known)}."
            )
    return np.array([spelt[line.casefold()] for line in lines])


METHODS = {"predictions": Predictions}
