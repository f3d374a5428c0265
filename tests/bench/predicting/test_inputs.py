import gzip
import io
import json
import sys

import pandas as pd
import pytest

import bench

TEXTS = ["I love it, truly", "", 'An awful "day" at the café', "NA", ""]
IDS = ["007", "1234567890123456789", "1e5", "1.0", "NA"]
WRITERS = {
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "csv.gz": lambda rows, path: rows.to_csv(path, index=False),
    "tsv": lambda rows, path: rows.to_csv(path, index=False, sep="\t"),
    "txt": lambda rows, path: rows.to_csv(path, index=False, sep="\t"),
    "json": lambda rows, path: rows.to_json(path, orient="records"),
    "jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "parquet": lambda rows, path: rows.to_parquet(path),
    "xlsx": lambda rows, path: rows.to_excel(path, index=False),
}


@pytest.fixture
def read(trained, tmp_path):
    def predict(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return bench.predict(trained, "svm", tmp_path / name, **options)

    return predict


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_keeps_ids_order_and_empty_texts(trained, tmp_path, ending):
    path, expected = tmp_path / f"new.{ending}", bench.predict(trained, "svm", TEXTS)
    WRITERS[ending](pd.DataFrame({"ID": IDS, "Text": TEXTS}), path)
    rows = bench.predict(trained, "svm", path)
    assert rows["id"].tolist() == IDS
    assert rows.drop(columns="id").equals(expected.drop(columns="id"))
    assert "2 rows without a text (the first is row 2)" in rows.attrs["notes"][0]

    texts = TEXTS[:-1] if ending == "xlsx" else TEXTS  # a sheet ends at its last filled cell
    WRITERS[ending](pd.DataFrame({"text": texts}), path)
    rows = bench.predict(trained, "svm", path)
    assert (rows["id"].tolist(), rows["text"].tolist()) == (list(range(len(texts))), texts)


def test_long_numbers_in_json_stay_whole_beside_a_missing_id(read):
    rows = read("a.jsonl", '{"id": 9223372036854775807, "text": "a"}\n{"text": "b"}\n')
    assert rows["id"].tolist() == ["9223372036854775807", ""]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plain_text_has_one_text_a_line(read, end, encoding):
    lines = ['"Good, really', "", "text", "a\u2028b, c", "bad, so bad"]
    assert read("a.txt", (end.join(lines) + end).encode(encoding))["text"].tolist() == lines


def test_a_comma_below_a_header_of_one_name_is_text(read):
    rows = read("a.csv", 'A title\ntext\ngood, really\n\n"two,\nlines"\na;b\tc\n')
    assert rows["text"].tolist() == ["good, really", "", "two,\nlines", "a;b\tc"]


def test_a_lone_return_within_a_line_starts_no_row(read):
    assert read("a.txt.gz", gzip.compress(b"a\rb\nc"))["text"].tolist() == ["a\rb", "c"]


def test_lines_that_look_like_a_table_need_a_choice(read):
    content = "a1\tgood\na2\tbad\n"
    with pytest.raises(bench.InputError, match=r"looks like a table.*--column.*--lines"):
        read("a.txt", content)
    assert read("a.txt", content, lines=True)["text"].tolist() == ["a1\tgood", "a2\tbad"]
    rows = read("a.txt", content, column="2", id="1")
    assert rows[["id", "text"]].values.tolist() == [["a1", "good"], ["a2", "bad"]]


def test_other_columns_and_encodings_are_named(read):
    content = "key,Отзыв\nk1,Очень хороший телефон и быстрая доставка\n".encode("cp1251")
    with pytest.raises(bench.InputError, match=r"no column 'text'.*'key', 'Отзыв'.*--column"):
        read("a.csv", content, set="data.encoding=cp1251")
    rows = read("a.csv", content, set="data.encoding=cp1251", column="отзыв", id="key")
    assert (rows["id"][0], rows["text"][0][:5]) == ("k1", "Очень")


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("good\nbad\n", [0, 1]),
        ("id,text\n07,good\n08,bad\n", ["07", "08"]),
        ('{"id": "a", "text": "good"}\n{"id": "b", "text": "bad"}\n', ["a", "b"]),
    ],
)
def test_standard_input(trained, monkeypatch, content, ids):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    rows = bench.predict(trained, "svm", "-")
    assert (rows["id"].tolist(), rows["text"].tolist()) == (ids, ["good", "bad"])


def test_a_data_frame_keeps_its_index_and_the_type_of_its_ids(trained):
    ids = pd.array([2**63 - 1, None, 3], "Int64")
    frame = pd.DataFrame({"id": ids, "text": ["I love it", None, float("nan")]}, index=[9, 4, 4])
    before = frame.copy()
    rows = bench.predict(trained, "svm", frame)
    assert rows["id"].equals(frame["id"])
    assert rows["text"].tolist() == ["I love it", "", ""]
    assert frame.equals(before)
    assert bench.predict(trained, "svm", frame["text"]).index.tolist() == [9, 4, 4]


def test_pairs_are_the_same_from_every_source(trained_on_pairs, tmp_path):
    records = [
        {"response": "Well", "context": ["awful terrible worst", "love great"]},
        {"response": "Well", "context": ["hate awful"]},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    pd.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    pairs = [("Well", "love great"), ("Well", "hate awful")]
    expected = bench.predict(
        trained_on_pairs, "bayes", text=["Well"] * 2, pair=[p[1] for p in pairs]
    )
    assert expected["predicted"].tolist() == ["positive", "negative"]
    frames = [pd.DataFrame(records), pd.read_parquet(tmp_path / "a.parquet")]
    for source in (tmp_path / "a.jsonl", tmp_path / "a.parquet", pairs, *frames):
        assert bench.predict(trained_on_pairs, "bayes", source).equals(expected)
    with pytest.raises(bench.InputError, match="trained on pairs"):
        bench.predict(trained_on_pairs, "bayes", ["ab"])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (None, {}, "either a file"),
        (["a"], {"text": "b"}, "either a file"),
        ("I love it", {}, "No such file.*--text"),
        (".", {}, "Give one file"),
        ([], {}, "is empty"),
        ([("a", "b")], {}, "single texts"),
        ({"text": ["a"]}, {}, "DataFrame"),
        (None, {"text": ["a", "b"], "pair": ["c"]}, "one --pair for each"),
        (pd.DataFrame({"text": ["a"]}), {"column": 2}, "no column 2"),
        (pd.DataFrame({"body": ["a"], "id": [1]}), {}, "columns are 'body', 'id'\\."),
        ("a.csv", {"column": "0"}, "counted from 1"),
        ("a.csv", {"set": "epochs=1"}, "predict takes data.sheet"),
        (["a"], {"device": "gpu"}, "Unknown device"),
    ],
)
def test_bad_input(trained, source, options, message):
    with pytest.raises(bench.InputError, match=message):
        bench.predict(trained, "svm", source, **options)
