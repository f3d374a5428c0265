import tomllib

import pytest

from harness.data.load import load_dataset
from harness.errors import InputError
from harness.suite.load import load_suite
from harness.suite.starter import write_starter
from tests.harness.data.samples import CSV, HEADER, ROWS, labelled, save, save_workbook


def start(data, text=None, label=None):
    starter = write_starter(data, data.parent / "suites" / "first.toml", text, label)
    return starter, tomllib.loads(starter.suite.read_text(encoding="utf-8"))


WIDE = [[n, f"May {n % 28} 10:{n:02}:00 2020", "web", *row] for n, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    ("rows", "text", "label"),
    [
        ([["id", "when", "via", 'Say "it"', "Mood\\"], *WIDE], 'Say "it"', "Mood\\"),
        ([["Export"], ["Made by", "the shop's till"], ["v1", "v2"], *ROWS], "v1", "v2"),
        (WIDE, 4, 5),
        (
            [["stars", "Review", "Sentiment"], *([n % 5, *r] for n, r in enumerate(ROWS))],
            "Review",
            "Sentiment",
        ),
    ],
)
def test_picks_the_columns_and_writes_what_reads_them(tmp_path, rows, text, label):
    starter, _ = start(save(tmp_path / "my (1) données.csv", rows))
    assert (starter.text, starter.label) == (text, label)
    assert (starter.rows, starter.class_counts) == (40, {"bad": 20, "good": 20})
    assert starter.examples[0] == ("bad", ROWS[0][0])
    loaded = load_suite(starter.suite)
    assert [config.method for config in loaded.configs] == ["tfidf_svm", "lora", "full"]
    assert labelled(load_dataset(loaded.study.data)) == ROWS


def test_ambiguous_columns_name_the_candidates_and_the_flag(tmp_path):
    rows = [[f"Reply to remark {n}", n % 3, *row] for n, row in enumerate(ROWS)]
    data = save_workbook(tmp_path / "a.xlsx", data=[["answer", "stars", "question", "mood"], *rows])
    with pytest.raises(InputError, match=r"'answer'.*'question'.*--text"):
        start(data)
    with pytest.raises(InputError, match=r"'stars'.*'mood'.*--label"):
        start(data, "question")
    assert not (tmp_path / "suites").exists()
    _, suite = start(data, "question,answer", "4")
    assert (suite["data"]["text"], suite["data"]["label"]) == (["question", "answer"], "mood")


def test_a_split_column_is_not_the_label(tmp_path):
    rows = [[*row, "train" if n < 30 else "test"] for n, row in enumerate(ROWS)]
    starter, suite = start(save(tmp_path / "a.csv", [["a", "b", "part"], *rows]))
    assert (starter.label, suite["data"]["split"], starter.split_rows["test"]) == ("b", "part", 10)


def test_a_first_row_with_its_label_spelt_otherwise_is_no_header(tmp_path):
    starter, _ = start(save(tmp_path / "a.csv", [[ROWS[0][0], "Bad"], *ROWS[1:]]))
    assert (starter.text, starter.label, starter.rows) == (1, 2, 40)


def test_a_header_that_recurs_is_still_the_header(tmp_path):
    parts = [row for start in range(0, 40, 10) for row in [HEADER, *ROWS[start : start + 10]]]
    starter, _ = start(save(tmp_path / "a.csv", parts))
    assert (starter.text, starter.label, starter.rows) == ("text", "label", 40)


def test_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = save(tmp_path / "reviews.csv", CSV)
    assert write_starter(data, None, None, None).suite.name == "reviews.toml"
    for out in (None, data):
        with pytest.raises(InputError, match="exists already"):
            write_starter(data, out, None, None)
    assert data.read_bytes() == CSV.encode()


def test_settings_follow_the_data(tmp_path):
    def suite_for(text, count):
        rows = [[f"{text} {n}", n % 2] for n in range(count)]
        return start(save(tmp_path / str(count) / "a.csv", [HEADER, *rows]))[1]

    small, large = suite_for("This is the remark", 1000), suite_for("@ann this is it", 16_000)
    assert (small["margin"], large["margin"]) == (0.14, 0.04)
    assert [config.get("lr") for config in small["config"]] == [None, 3e-3, 2e-4]
    assert [config.get("lr") for config in large["config"]] == [None, 2.7e-4, 2.7e-5]
    assert (small["defaults"]["epochs"], small["defaults"]["clean"]) == (5, "none")
    assert (large["defaults"]["epochs"], large["defaults"]["clean"]) == (3, "tweet")
    assert large["defaults"]["model"] == "FacebookAI/roberta-base"
    assert "multilingual" in suite_for("这家餐厅的菜非常好吃而且服务周到", 50)["defaults"]["model"]


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        ("wild/spam.csv", "v2", "v1"),
        ("wild/train3098itemPOLARITY.csv", 3, 2),
        ("wild/Restaurant_Reviews.xlsx", "Review", "Liked"),
        ("sentiment140/training.20000.processed.noemoticon.csv", 6, 1),
    ],
)
def test_real_files(shared_data, tmp_path, name, text, label):
    starter = write_starter(shared_data / name, tmp_path / "first.toml", None, None)
    assert (starter.text, starter.label) == (text, label)
