"""A file as people save it gives the rows of a clean one, or a message with the cause."""

import gzip
import json
import subprocess
import sys
from collections import Counter
from unicodedata import normalize

import pandas as pd
import pytest

from harness.data import limits
from harness.errors import InputError
from tests.harness.data.samples import (
    CSV,
    HEADER,
    RECORDS,
    ROWS,
    delimited,
    labelled,
    load,
    noted,
    save,
    save_workbook,
)

TABLE = [HEADER, *ROWS]
FRAME = pd.DataFrame(RECORDS)
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
PLAIN = ROWS[6:]
FORMS = {
    "semicolons.csv": delimited(TABLE, delimiter=";"),
    "pipes.csv": delimited(TABLE, delimiter="|"),
    "tabs.tsv": delimited(TABLE, delimiter="\t"),
    "tabs_misnamed.csv": delimited(TABLE, delimiter="\t"),
    "all_quoted.CSV": delimited(TABLE, quoting=1),
    "space_after_comma.csv": delimited(TABLE, quoting=1).replace('","', '", "'),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "utf16.txt": delimited(TABLE, delimiter="\t").encode("utf-16"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "mixed_line_ends.csv": CSV.replace("\n", "\r\n", 9),
    "decomposed.csv": normalize("NFD", CSV),
    "no_break_space.csv": CSV.replace("Plain remark", "Plain\xa0remark"),
    "title.csv": "Reviews, March, final\n\n" + CSV,
    "spreadsheet_title.csv": "Reviews,\n,\n" + CSV,
    "sep_line.csv": "sep=;\n" + delimited(TABLE, delimiter=";"),
    "empty_rows.csv": [HEADER, *ROWS[:9], [], ["", ""], ["  "], *ROWS[9:], ["", ""]],
    "repeated_header.csv": [HEADER, *ROWS[:9], HEADER, *ROWS[9:]],
    "joined_files.csv": CSV.replace("\nNA,", '\n\ufeff"Text",LABEL\nNA,'),
    "zero_width_space.csv": [HEADER, [ROWS[0][0], "bad\u200b"], *ROWS[1:]],
    "utf32.csv": CSV.encode("utf-32"),
    "header_spelling.csv": [[" Text", "LABEL "], *ROWS],
    "label_spelling.csv": [HEADER, [ROWS[0][0], " Bad"], [ROWS[1][0], "GOOD "], *ROWS[2:]],
    "last_comma.csv": CSV.rstrip() + ",\n",
    "optional_cell.csv": [[*HEADER, "remark"], *ROWS[:-1], [*ROWS[-1], "checked"]],
    "other_order.csv": [["x", *row[::-1]] for row in TABLE],
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": JSON_LINES + "\n",
    "lines.json": JSON_LINES.encode("utf-8-sig"),
    "lines.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "list.json": json.dumps(RECORDS, indent=1, ensure_ascii=False),
    "under_a_key.json": json.dumps({"version": 1, "data": RECORDS}),
    "by_column.json": json.dumps(FRAME.to_dict("list")),
    "pandas.json": FRAME.to_json(),
    "by_row.json": FRAME.to_json(orient="index"),
    "plain.parquet": FRAME.to_parquet(),
    "categories.parquet": FRAME.astype({"label": "category"}).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_form_gives_the_clean_rows(tmp_path, name):
    dataset = load(save(tmp_path / name, FORMS[name]))
    assert labelled(dataset) == ROWS
    assert dataset.fingerprint == load(save(tmp_path / "clean.csv", CSV)).fingerprint


def test_workbook_with_a_title_and_other_sheets(tmp_path):
    path = save_workbook(
        tmp_path / "book.xlsx",
        notes=[["About"], ["Made in March"]],
        empty=[],
        data=[["Reviews"], [], *([None, *row] for row in TABLE)],
    )
    dataset = load(path)
    assert labelled(dataset) == ROWS
    assert noted(dataset, "only the sheet 'data'")


def test_workbook_with_two_fitting_sheets_needs_a_choice(tmp_path):
    path = save_workbook(tmp_path / "book.xlsx", may=TABLE, june=[HEADER, *PLAIN])
    with pytest.raises(InputError, match=r"'may', 'june'.*data\.sheet"):
        load(path)
    assert labelled(load(path, sheet="june")) == PLAIN
    with pytest.raises(InputError, match="Did you mean 'june'"):
        load(path, sheet="juen")


def test_sheets_named_after_splits(tmp_path):
    path = save_workbook(tmp_path / "book.xlsx", Train=[HEADER, *PLAIN], Test=TABLE[:7])
    assert labelled(load(path), "test") == ROWS[:6]


def test_a_sheet_beside_the_splits_is_noted(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", train=[HEADER, *PLAIN], test=TABLE[:7], more=TABLE)
    assert noted(load(path), "Not used as a split: 'more'")


def test_workbook_numbers_are_whole(tmp_path):
    rows = [[text, float(label == "good")] for text, label in ROWS]
    assert load(save_workbook(tmp_path / "book.xlsx", data=[HEADER, *rows])).labels == ["0", "1"]


def test_columns_by_number(tmp_path):
    path = save(tmp_path / "bare.csv", [[n, label, text] for n, (text, label) in enumerate(ROWS)])
    assert labelled(load(path, text=3, label=2)) == ROWS
    with pytest.raises(InputError, match="no header, so give columns by number"):
        load(path)


def test_numbers_for_a_file_with_a_header_point_to_names(tmp_path):
    with pytest.raises(InputError, match="first row is a header"):
        load(save(tmp_path / "a.csv", CSV), text=1, label=2)


@pytest.mark.parametrize(
    "texts",
    [
        ['"Never again', "Middle one", 'A screen of 15"'],
        ['"Great" is too much', "Middle one", 'They call it "art"'],
        ['"Never closed', "Middle one", "Last one"],
    ],
)
@pytest.mark.parametrize("rows_above", [0, 3000])
def test_stray_quotes_in_a_tsv_are_text(tmp_path, texts, rows_above):
    rows = [[f"Row {n}", "good"] for n in range(rows_above)]
    rows += [[text, "bad"] for text in texts] + PLAIN
    content = "".join("\t".join(row) + "\n" for row in [HEADER, *rows])
    assert labelled(load(save(tmp_path / "a.tsv", content))) == rows


@pytest.mark.parametrize("separator", [",", "\t"])
def test_quoted_cells_that_come_late(tmp_path, separator):
    rows = [[f"Row {n}", "good"] for n in range(3000)] + ROWS
    content = delimited([HEADER, *rows], delimiter=separator)
    assert labelled(load(save(tmp_path / "a.txt", content))) == rows


def test_stray_quotes_never_join_rows(tmp_path):
    path = save(tmp_path / "a.csv", delimited([HEADER, *PLAIN]) + '"One,bad\nTwo,good\nSix",bad\n')
    with pytest.raises(InputError, match=r"join lines 36 to 38.*data\.quotes = false"):
        load(path)
    assert labelled(load(path, quotes=False))[-3:] == [
        ['"One', "bad"],
        ["Two", "good"],
        ['Six"', "bad"],
    ]
    assert labelled(load(path, quotes=True))[-1] == ["One,bad\nTwo,good\nSix", "bad"]


@pytest.mark.parametrize(
    ("columns", "lines"),
    [
        (HEADER, '"One,bad\nTwo, and more,good\nSix",bad\n'),
        (HEADER, '"One, two,Bad \nUnlabelled\nSix",good\n'),
        (HEADER[::-1], 'bad,"One\ngood,Two, and six"\n'),
    ],
)
def test_untidy_rows_between_stray_quotes_are_not_joined(tmp_path, columns, lines):
    with pytest.raises(InputError, match="join lines 42 to"):
        load(
            save(
                tmp_path / "a.csv",
                FRAME.iloc[[*range(6, 40), *range(6, 12)]][columns].to_csv(index=False) + lines,
            )
        )


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Очень хороший товар, всем советую его купить"),
        ("cp1250", "Świetna obsługa, będę tu często wracać, dziękuję"),
        ("cp1253", "Πολύ καλό προϊόν, το προτείνω σε όλους"),
        ("cp1254", "Çok güzel bir ürün, herkese tavsiye ediyorum, teşekkürler, sağ olun"),
        ("cp932", "とても良い商品です。みんなにおすすめします"),
        ("gb18030", "这家餐厅的菜非常好吃而且服务周到"),
    ],
)
def test_other_encodings_do_not_pass_for_western(tmp_path, encoding, text):
    rows = [[f"{text} {n}", label] for n, (_, label) in enumerate(PLAIN)]
    path = save(tmp_path / "a.csv", delimited([HEADER, *rows]).encode(encoding))
    with pytest.raises(InputError, match=f'data.encoding = "{encoding}"'):
        load(path)
    assert labelled(load(path, encoding=encoding)) == rows


def test_a_line_that_ends_like_a_row_by_chance_among_many_long_texts(tmp_path):
    rows = [[f"{text}\nRegards", label] for text, label in PLAIN]
    rows += [["Cheap, quick, Good\nand so on", "good"]]
    assert labelled(load(save(tmp_path / "a.csv", [HEADER, *rows]))) == rows


def test_a_late_western_letter_is_decoded_and_noted(tmp_path):
    rows = [[f"Row {n} " + "of the file " * 20, "good"] for n in range(2000)] + ROWS
    dataset = load(save(tmp_path / "a.csv", delimited([HEADER, *rows]).encode("cp1252")))
    assert ROWS[1] in labelled(dataset)
    assert noted(dataset, "not UTF-8")


def test_other_encodings_and_separators_can_be_named(tmp_path):
    rows = [["Очень хорошо", "good"], *PLAIN]
    path = save(tmp_path / "a.csv", delimited([HEADER, *rows], delimiter="~").encode("cp1251"))
    assert labelled(load(path, encoding="cp1251", separator="~")) == rows
    with pytest.raises(InputError, match="cannot be decoded"):
        load(path, encoding="utf-8")
    with pytest.raises(InputError, match="'utf-9' is unknown"):
        load(path, encoding="utf-9")


def test_rows_without_text_or_label_are_counted(tmp_path):
    dataset = load(save(tmp_path / "a.csv", [*TABLE, [" ", "bad"], ["One", ""], ["Two"]]))
    assert labelled(dataset) == ROWS
    assert noted(dataset, "1 row without a text (the first is row 41)")
    assert noted(dataset, "2 rows without a label")


def test_embeddings_are_not_read(tmp_path):
    path = save(tmp_path / "a.parquet", FRAME.assign(vector=[[0.5, 1.5]] * 40).to_parquet())
    with pytest.raises(InputError, match=r"Its columns are 'text', 'label'\."):
        load(path, text="vector")


def test_json_values(tmp_path):
    records = [{"post": {"body": text}, "label": [label == "good"]} for text, label in PLAIN]
    records += [{"post": {"body": "Cut \ud83d"}, "label": True}, {"post": {"body": "Unlabelled"}}]
    dataset = load(save(tmp_path / "a.json", json.dumps(records)), text="post.body")
    assert dataset.labels == ["False", "True"]
    assert labelled(dataset)[-1] == ["Cut ?", "True"]
    assert noted(dataset, "1 row without a label")


REFUSED = {
    "missing.csv": (
        [["tweet", "mood"], *ROWS],
        "no column 'text'. Its columns are 'tweet', 'mood'",
    ),
    "twice.csv": ([[*row, row[1]] for row in TABLE], "2 columns 'label'"),
    "bare_comma.csv": (CSV + "Well, fine,good\n", "line 43 has 3 cells where the header has 2"),
    "bare_comma_before_an_empty_cell.csv": (
        [["label", "text", "remark"], *([*row[::-1], ""] for row in PLAIN), ["good", "A", "b", ""]],
        "line 36 has 4 cells where the header has 3",
    ),
    "open_quote.csv": (CSV + '"Well,good\nMore,bad\n', "line 43: a cell opens with a quotation"),
    "empty.csv": ("", "is empty"),
    "empty.json": ("", "is empty"),
    "header_only.csv": ([HEADER], "no rows below"),
    "broken.jsonl": (JSON_LINES + '{"text": \n', "line 41 is not valid JSON"),
    "strings.json": ('["a", "b"]', "row 1 is not an object"),
    "several.jsonl": ('{"text": "a", "label": ["x", "y"]}\n' + JSON_LINES, "several labels"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:99], "Cannot read"),
    "not.parquet": (CSV, "Cannot read"),
    "not.xlsx": (CSV, "no readable workbook"),
    "binary.csv": (FRAME.to_parquet(), "is not text"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_names_the_cause(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        load(save(tmp_path / name, content))


@pytest.mark.parametrize("name", ["packed.csv.gz", "lines.jsonl", "plain.parquet"])
@pytest.mark.parametrize(
    ("unit", "most"), [("rows", 39), ("characters", 30), ("columns", 1), ("classes", 1)]
)
def test_limits(tmp_path, monkeypatch, name, unit, most):
    path = save(tmp_path / name, FORMS[name])
    monkeypatch.setitem(limits.LIMITS, unit, (most, ""))
    with pytest.raises(InputError, match=f"more than {most} {unit}"):
        load(path)
    monkeypatch.setitem(limits.LIMITS, unit, (most + 1, ""))
    assert labelled(load(path)) == ROWS


def test_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes", (1000, ""))
    with pytest.raises(InputError, match="more than 1,000 bytes"):
        load(save(tmp_path / "a.csv.gz", FORMS["packed.csv.gz"]))


def test_longest_text_is_read(tmp_path):
    rows = [["a, " * 333_333 + "b", "good"], *ROWS]
    assert labelled(load(save(tmp_path / "a.csv", [HEADER, *rows]))) == rows


def test_a_csv_loads_no_heavy_library(tmp_path):
    script = (
        "import sys, harness.data.clean; assert 'pandas' not in sys.modules\n"
        "from harness.data.load import DataSpec, load_dataset\n"
        "load_dataset(DataSpec(source=sys.argv[1]))\n"
        "assert not {'torch', 'transformers', 'datasets', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, save(tmp_path / "a.csv", CSV)], check=True)


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        ("spam.csv", "v2", "v1"),
        ("train3098itemPOLARITY.csv", 3, 2),
        ("germeval2018.training.txt", 1, 2),
        ("Restaurant_Reviews.xlsx", "review", "liked"),
    ],
)
def test_wild_files(shared_data, name, text, label):
    truth = json.loads((shared_data / "wild" / "truth.json").read_text())[name]
    rows = labelled(load(shared_data / "wild" / name, text=text, label=label))
    assert len(rows) == truth["rows"]
    assert Counter(label for _, label in rows) == truth["label_counts"]


def test_wild_tsv_keeps_its_quotes(shared_data):
    path = shared_data / "wild" / "germeval2018.training.txt"
    quotes = [line.count(b'"') for line in path.read_bytes().splitlines()]
    assert [text.count('"') for text, _ in labelled(load(path, text=1, label=2))] == quotes
