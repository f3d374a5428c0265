"""TweetEval's layout: mapping.txt, and for each split a file of texts and one of label numbers."""

from pathlib import Path

import pandas as pd

from harness.data.limits import check_limit
from harness.data.table import Table
from harness.errors import InputError


def read_tweeteval(folder: Path) -> dict[str, Table]:
    mapping = {}
    for line in filter(str.strip, _lines(folder / "mapping.txt")):
        if len(fields := line.split(maxsplit=1)) < 2:
            raise InputError(f"{folder / 'mapping.txt'}: give a number and a name, not '{line}'.")
        # The emoji task adds a third field, which describes the name.
        mapping[fields[0]] = fields[1].split("\t")[0].strip()
    return {
        split: _read_split(folder, split, mapping)
        for split in sorted(
            path.name.removesuffix("_text.txt") for path in folder.glob("*_text.txt")
        )
    }


def _read_split(folder: Path, split: str, mapping: dict[str, str]) -> Table:
    text_file, label_file = folder / f"{split}_text.txt", folder / f"{split}_labels.txt"
    texts = _lines(text_file)
    if split == "test" and not label_file.exists():
        return Table(text_file.name, pd.DataFrame({0: texts}, dtype=str), ["text"])
    numbers = [line.strip() for line in _lines(label_file)]
    if len(texts) != len(numbers):
        raise InputError(
            f"{text_file} has {len(texts):,} lines and {label_file.name} has {len(numbers):,}. "
            "Give one text and one label a line."
        )
    for line, number in enumerate(numbers, 1):
        if number and number not in mapping:
            raise InputError(f"{label_file}, line {line:,}: add '{number}' to mapping.txt.")
    cells = pd.DataFrame({0: texts, 1: [mapping.get(number, "") for number in numbers]}, dtype=str)
    return Table(text_file.name, cells, ["text", "label"], {1: list(mapping.values())})


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} ({error}). It must be text in UTF-8.") from None
    check_limit(path.name, text.count("\n"), "rows")
    # Not splitlines, nor universal newlines: a tweet can hold U+2028, a form feed or a lone CR.
    return text.rstrip("\r\n").split("\n")
