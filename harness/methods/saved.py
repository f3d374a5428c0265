"""A saved model's description, and what is said when its folder is damaged."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.methods.base import Method

_DESCRIPTION = "model.json"


def describe(folder: Path, settings: Method, labels: list[str], **more: Any) -> None:
    description = {"settings": settings.model_dump(mode="json"), "labels": labels, **more}
    (folder / _DESCRIPTION).write_text(json.dumps(description), encoding="utf-8")


@contextmanager
def reading(folder: Path, labels: list[str]) -> Iterator[dict[str, Any]]:
    """Gives the description. Whatever fails in the block is put down to the folder."""
    try:
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        if description["labels"] != labels:
            raise ValueError("it has other labels than the run")
        yield description
    except Exception as error:  # json, zip and NumPy raise many kinds for one damaged file
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200].rstrip(".")
        raise InputError(
            f"The saved model in {folder} is damaged: {cause}. "
            "Copy the run again, or train the config again into a new folder."
        ) from None
