"""Small files for the data tests."""

import csv
import io

import openpyxl

from harness.data.load import load_dataset
from harness.suite.schema import DataSpec

HEADER = ["text", "label"]
ROWS = [
    ['She said "no", twice; then left', "bad"],
    ["Café crème – it’s lovely", "good"],
    ["First line, then\nsecond line", "bad"],
    ["NA", "good"],
    ["null", "bad"],
    ["None", "good"],
    *([f"Plain remark number {n}", ("bad", "good")[n % 2]] for n in range(34)),
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows, **options):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | options).writerows(rows)
    return out.getvalue()


CSV = delimited([HEADER, *ROWS])


def save(path, content):
    """Bytes, text, or a list of rows as CSV."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = delimited(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def load(source, **settings):
    return load_dataset(DataSpec(source=str(source), **settings))


def labelled(dataset, split=None):
    """[text, label] in the source's order."""
    rows = dataset.rows if split is None else dataset.rows[dataset.rows["split"] == split]
    return [[row.text, dataset.labels[row.label]] for row in rows.sort_values("id").itertuples()]


def noted(dataset, words):
    return any(words in note for note in dataset.notes)
