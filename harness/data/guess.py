"""Which columns of a table hold the text, the label and the split."""

import pandas as pd

from harness.data.labels import looks_like_ids
from harness.data.names import fold, quoted
from harness.data.split_names import split_called
from harness.data.table import LAST_ITEM, Table
from harness.errors import InputError
from harness.suite.schema import Column

# Among columns that fit by their content, the name decides: first the plain one, then the others.
_NAMES = {
    "text": "body comment content document message post review sentence tweet utterance",
    "label": "category class emotion intent labels polarity sentiment target topic",
}
_SAMPLE_ROWS = 20_000


def guess_columns(
    table: Table, text: str | None, label: str | None
) -> tuple[Column | tuple[Column, Column], Column, Column | None]:
    """Text, label and split. `text` and `label` are what the user typed, if anything."""
    # From all over the file, which may be sorted by label.
    cells = table.cells.sample(min(len(table.cells), _SAMPLE_ROWS), random_state=0).sort_index()
    filled = {index: cells[index][cells[index].str.strip() != ""] for index in cells}
    free = {index: values for index, values in filled.items() if len(values) >= len(cells) / 10}
    free = {index: free[index] for index in free if not _name(table, index).endswith(LAST_ITEM)}
    splits = [index for index, values in free.items() if _holds_splits(values)]
    parts = [text] if text and table.has(text) else text.split(",", 1) if text else []
    texts = [_typed(table, part) for part in parts]
    labels = [_typed(table, label)] if label else []
    splits = [index for index in splits if index not in texts + labels]
    free = {index: free[index] for index in free if index not in texts + labels + splits}

    if not texts:
        fitting = [index for index, values in free.items() if _holds_texts(values)]
        named = [index for index in free if _name(table, index) == "text"]
        texts = [_only(table, "text", named or fitting, filled)]
    if not labels:
        fitting = [
            index
            for index, values in free.items()
            if index not in texts and index not in table.lists and _holds_classes(values)
        ]
        named = [index for index in free if _name(table, index) == "label" and index not in texts]
        labels = [_only(table, "label", named or fitting, filled)]

    first, *second = (_reference(table, index) for index in texts)
    split = _reference(table, splits[0]) if len(splits) == 1 else None
    return (first, second[0]) if second else first, _reference(table, labels[0]), split


def _typed(table: Table, column: str) -> int:
    column = column.strip()
    by_number = column.isdecimal() and int(column) > 0 and not table.has(column)
    return table.index(int(column) if by_number else column)


def _holds_splits(values: pd.Series) -> bool:
    names = values.unique()
    splits = {split_called(name) for name in names[:20]}
    # Beside train and test, a value such as "unused" is for the loader to explain.
    return len(names) <= 20 and "train" in splits and (None not in splits or len(splits) > 2)


def _holds_texts(values: pd.Series) -> bool:
    """Varied, mostly letters (unlike dates), and several words or a script without spaces."""
    sample = values.iloc[:: len(values) // 200 + 1].tolist()
    characters = "".join("".join(sample).split())
    words = sum(len(text.split()) for text in sample)
    return (
        values.nunique() > min(len(values) / 2, 1_000)
        and sum(map(str.isalpha, characters)) > len(characters) / 2
        and (words >= 2 * len(sample) or len(characters.encode()) > 2 * len(characters))
    )


def _holds_classes(values: pd.Series) -> bool:
    distinct = values.nunique()
    return 2 <= distinct < len(values) and not looks_like_ids(distinct, len(values))


def _only(table: Table, role: str, fitting: list[int], filled: dict[int, pd.Series]) -> int:
    named = [index for index in fitting if _name(table, index) in _NAMES[role].split()]
    if len(candidates := named or fitting) == 1:
        return candidates[0]
    if not candidates and table.cells.shape[1] == 1:
        raise InputError(
            f"{table.name} has one column, and a text and a label need two. "
            "If a character other than a comma, tab, ; or | separates them, set data.separator."
        )
    if not candidates:
        raise InputError(
            f"No column of {table.name} looks like the {role}. Choose one with --{role}. "
            + table.describe_columns()
        )
    shown = 3 if role == "label" else 1
    described = "; ".join(
        f"{_reference(table, index)!r} ({quoted(filled[index].unique()[:shown])})"
        for index in candidates
    )
    raise InputError(
        f"Several columns of {table.name} could be the {role}: {described}. "
        f"Choose one with --{role}{', or two as --text FIRST,SECOND' if role == 'text' else ''}."
    )


def _name(table: Table, index: int) -> str:
    return fold(table.header[index]) if table.header else ""


def _reference(table: Table, index: int) -> Column:
    """The column's name, or its number where it has no name of its own."""
    if table.header and table.header[index] and table.header.count(table.header[index]) == 1:
        return table.header[index]
    return index + 1
