"""The built-in suites of the five studies."""

import json

import pytest

import bench
from harness.data.load import load_dataset
from harness.suite.load import load_suite


def test_the_emotion_grid_is_the_studys():
    suite = load_suite("emotion_grid")
    cells = [config.settings for config in suite.configs]
    assert len({(s.model, s.loss, s.lr, s.schedule) for s in cells}) == len(cells) == 24
    assert suite.study.baseline == "roberta-base-plain-1e-05-linear"


def test_the_emotion_grid_has_the_studys_rows(shared_data):
    suite = load_suite("emotion_grid", data=shared_data / "emotion" / "tweet_emotions.csv")
    data = load_dataset(suite.study.data)
    counts = {data.labels[label]: n for label, n in data.rows["label"].value_counts().items()}
    assert counts == {"happiness": 15_299, "neutral": 8_638, "sadness": 6_171, "anger": 1_433}


@pytest.mark.parametrize(
    ("suite", "place"),
    [("emotion_grid", "github.com"), ("sentiment140", "stanford.edu"), ("sarcasm", "github.com")],
)
def test_a_suite_without_a_hub_copy_says_where_to_get_its_data(suite, place, tmp_path):
    with pytest.raises(bench.InputError, match=f"{place}.*--data"):
        bench.run(suite, out=tmp_path / "run", dry_run=True, progress=False)


def test_sentiment140_reads_the_original_file(shared_data):
    file = shared_data / "sentiment140" / "training.20000.processed.noemoticon.csv"
    data = load_dataset(load_suite("sentiment140", data=file).study.data)
    assert (data.labels, len(data.rows)) == (["negative", "positive"], 20_000)


def test_sarcasm_trains_on_pairs_and_writes_an_answer_for_each_row(
    shared_data, tiny_model, tmp_path
):
    overrides = [f"model={tiny_model()}", "seeds=[1]", "epochs=1", "max_length=32"]
    overrides += ["data.max_train=64", "data.max_validation=32", "data.max_test=32"]
    train, test = (shared_data / "sarcasm" / f"{name}.jsonl" for name in ("train", "test"))
    bench.run("sarcasm", data=train, set=overrides, only="bert", out=tmp_path, progress=False)
    rows = bench.predict(tmp_path, "bert", test, out=tmp_path / "answer.txt")
    assert rows["pair"][0].endswith(json.loads(test.open().readline())["context"][-1])
    lines = [line.split(",") for line in (tmp_path / "answer.txt").read_text().splitlines()]
    assert [id_ for id_, _ in lines] == [f"twitter_{number}" for number in range(1, 1801)]
    assert {label for _, label in lines} <= {"SARCASM", "NOT_SARCASM"}
