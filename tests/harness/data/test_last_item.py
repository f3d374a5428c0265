import json

import datasets
import pandas as pd
import pytest

from harness.data.guess import guess_columns
from harness.data.records import table_of
from harness.errors import InputError
from tests.harness.data.samples import load, save

PAIR = ("response", "context[-1]")
THREADS = [
    {"context": ["First", f"Last of {n}\nin two lines"], "response": f"Reply {n}", "label": n % 2}
    for n in range(40)
]


def write(kind, folder, records):
    if kind == "saved":
        datasets.Dataset.from_list(records).save_to_disk(folder / "saved")
        return folder / "saved"
    path = folder / f"threads.{kind}"
    if kind == "jsonl":
        return save(path, "\n".join(map(json.dumps, records)))
    if kind == "json":
        return save(path, json.dumps(records))
    getattr(pd.DataFrame(records), f"to_{kind}")(path, index=False)
    return path


def pairs(path, text=PAIR):
    return load(path, text=text).rows.sort_values("id")["pair"].tolist()


@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet", "saved"])
def test_a_text_can_be_the_last_item_of_a_list(kind, tmp_path):
    path = write(kind, tmp_path, THREADS)
    assert pairs(path) == [row["context"][-1] for row in THREADS]
    assert pairs(path, ("response", "context")) == ["\n".join(row["context"]) for row in THREADS]


def test_odd_lists_and_empty_rows_keep_each_item_with_its_row(tmp_path):
    odd = [[], None, "Alone", ["Earlier", ""], ["Only"]]
    records = [row | {"context": value} for row, value in zip(THREADS, odd, strict=False)]
    path = write("jsonl", tmp_path, [{"context": []}, *records, {}, *THREADS[5:]])
    assert pairs(path)[:6] == ["", "", "Alone", "", "Only", THREADS[5]["context"][-1]]


@pytest.mark.parametrize(
    ("kind", "column", "message"),
    [
        ("jsonl", "response[-1]", "'response' holds no lists"),
        ("csv", "context[-1]", "'context' holds no lists"),
        ("jsonl", "context[0]", r"Its columns are .*'context\[-1\]'"),
    ],
)
def test_a_column_without_such_items_is_an_error(kind, column, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(write(kind, tmp_path, THREADS), text=column)


def test_init_takes_last_items_only_when_they_are_named():
    table = table_of("threads", THREADS)
    assert guess_columns(table, ",".join(PAIR), None)[0] == PAIR
    assert guess_columns(table, "response", None)[1] == "label"
    table = table_of("threads", [{"thread": row["context"], "y": row["label"]} for row in THREADS])
    assert guess_columns(table, None, None)[0] == "thread"
