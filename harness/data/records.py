"""Formats in which each value carries its column's name: JSON, JSON Lines, Parquet and Arrow."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.data.limits import check_limit
from harness.data.table import LAST_ITEM, Table, cell_text, cells_of
from harness.errors import InputError

_EXAMPLE = 'Give one object a row, such as {"text": "Fine.", "label": "positive"}.'


def read_json(name: str, file: TextIO) -> Table:
    """One object a line, or one document: a list of objects, perhaps under a key."""
    top = list(islice(filter(None, map(str.strip, file)), 2))
    file.seek(0)
    if len(top) != 1 and all(line.startswith("{") for line in top):
        check_limit(name, sum(1 for line in file if line.strip()), "rows")
        file.seek(0)
        lines = enumerate(file, 1)
        return table_of(name, (_parse(name, line, at) for at, line in lines if line.strip()))
    return table_of(name, _rows_of(name, _parse(name, file.read(), 1)))


def _parse(name: str, text: str, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {first_line + error.lineno - 1:,} is not valid JSON: {error.msg} "
            f"(character {error.colno:,}). Correct it."
        ) from None


def _rows_of(name: str, document: Any) -> Iterable[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    tables = [rows for rows in values if isinstance(rows, list) and rows and type(rows[0]) is dict]
    if len(tables) > 1:
        raise InputError(f"{name} holds several lists of rows. Save each as a file in one folder.")
    if tables:
        return tables[0]
    # By column, as pandas and `datasets` write it, or by row id.
    if values and all(isinstance(column, list) for column in values):
        if len(set(map(len, values))) > 1:
            raise InputError(f"{name} holds lists of different lengths. {_EXAMPLE}")
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if values and all(isinstance(column, dict) for column in values):
        if len(values) > len(values[0]):
            return values
        ids = dict.fromkeys(chain.from_iterable(values))
        return ({key: column.get(row) for key, column in document.items()} for row in ids)
    return [document]


def read_parquet(path: Path) -> Table:
    with pq.ParquetFile(path) as file:
        check_limit(path.name, file.metadata.num_rows, "rows")
        schema = file.schema_arrow
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        return read_arrow(path.name, file.iter_batches(10_000), features)


def read_arrow(name: str, batches: Iterable[pa.RecordBatch], features: dict[str, Any]) -> Table:
    """`features` is the description that `datasets` keeps, with the names of a ClassLabel."""
    classes = {
        column: feature["names"]
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
    numbered = {column: dict(enumerate(names)) for column, names in classes.items()}
    table = table_of(
        name,
        (
            # The number -1, which stands for no label, has no name.
            row | {column: names.get(row.get(column)) for column, names in numbered.items()}
            for batch in batches
            for row in _without_vectors(batch).to_pylist()
        ),
    )
    return replace(table, class_names={table.index(key): names for key, names in classes.items()})


def _without_vectors(batch: pa.RecordBatch) -> pa.RecordBatch:
    """An embedding column is no text or label, and as text it would dwarf the others."""
    return batch.select(
        [
            index
            for index, kind in enumerate(batch.schema.types)
            if not (kind.num_fields == 1 and pa.types.is_floating(kind.field(0).type))
        ]
    )


def table_of(name: str, records: Iterable[Any]) -> Table:
    columns: dict[str, int] = {}
    lists: set[int] = set()
    last_items: dict[str, dict[int, str]] = defaultdict(dict)

    def rows() -> Iterator[list[str]]:
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise InputError(f"{name}: row {number:,} is not an object. {_EXAMPLE}")
            cells = {}
            for key, value in _flattened(record):
                index = columns.setdefault(key, len(columns))
                cells[index] = cell_text(value)
                if isinstance(value, list):
                    last_items[key][number - 1] = cell_text(value[-1:])
                    if len(value) > 1:
                        lists.add(index)
            yield [cells.get(index, "") for index in range(len(columns))]

    cells, kept = cells_of(name, rows())
    header = list(columns)[: cells.shape[1]]
    for key, items in last_items.items():
        lasts = pd.Series(items, dtype=str).reindex(kept.nonzero()[0]).set_axis(cells.index)
        # A value that is no list, in a column of lists, is its own last item.
        cells[len(header)] = lasts.fillna(cells.get(columns[key], ""))
        header.append(key + LAST_ITEM)
    return Table(name, cells, header, lists=lists, kept=kept)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif not isinstance(value, bytes):
            yield prefix + key, value
