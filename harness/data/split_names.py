"""Which split a file, a sheet, a hub split or a value of the split column stands for."""

import re
from collections.abc import Collection

from harness.data.examples import SPLITS
from harness.data.names import fold, quoted
from harness.errors import InputError, suggest
from harness.suite.schema import DataSpec

_WORDS = {
    **dict.fromkeys(["train", "training", "trainset"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development", "eval"], "validation"),
    **dict.fromkeys(["test", "testing", "testset", "holdout"], "test"),
}


def split_called(name: str) -> str | None:
    """The split that "Dev" or "reviews_test.csv" names."""
    splits = {_WORDS[word] for word in re.findall(r"[^\W\d_]+", fold(name)) if word in _WORDS}
    return splits.pop() if len(splits) == 1 else None


def choose_splits(names: Collection[str], spec: DataSpec) -> dict[str, str]:
    """By split: the name that stands for it. Train is always there."""
    chosen: dict[str, str] = {}
    for key, wanted in spec.split_names.items():
        matches = [name for name in names if fold(wanted) in (fold(name), _stem(name))]
        if len(matches) != 1:
            raise InputError(
                f"data.split_names.{key}: '{wanted}' names no single split of the data. "
                + suggest(wanted, names)
            )
        if matches[0] in chosen.values():
            raise InputError(f"data.split_names gives '{wanted}' twice. Use it for one split.")
        chosen[key] = matches[0]
    free = [name for name in names if name not in chosen.values()]
    if len(names) == 1 and free:
        return {"train": free[0]}
    for split in SPLITS:
        matches = [name for name in free if split_called(name) == split and split not in chosen]
        matches = [name for name in matches if _stem(name) in _WORDS] or matches
        if len(matches) > 1:
            raise InputError(
                f"Each of {quoted(matches)} could be the {split} split. "
                f'Choose one, as in data.split_names.{split} = "{matches[0]}".'
            )
        if matches:
            chosen[split] = matches[0]
    if "train" not in chosen:
        raise InputError(
            f"None of {quoted(names)} is left as the train split. Name one with "
            "data.split_names.train."
        )
    return {split: chosen[split] for split in SPLITS if split in chosen}


def _stem(name: str) -> str:
    return fold(name).partition(".")[0]
