"""`bench predict` on TweetEval's training texts, from loading the model to writing the file."""

import pandas as pd
import pytest

import bench
from tests.commands import command

SUITE = """
seeds = [1]
data = {{source = '{source}', max_train = {train}, max_validation = 60, max_test = 60}}
defaults = {{clean = 'tweet', epochs = 1, model = 'sentence-transformers/all-MiniLM-L6-v2'}}
config = [{{method = '{method}', name = 'model'}}]
"""
TRAIN_ROWS = {"tfidf_svm": 45_615, "lora": 48}
CASES = [
    ("tfidf_svm", 1),
    ("tfidf_svm", 45_615),
    ("tfidf_svm", 456_150),
    ("lora", 1),
    ("lora", 2000),
]


@pytest.fixture(scope="module")
def runs(shared_data, tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("runs"), shared_data / "tweeteval" / "sentiment"
    for method, train in TRAIN_ROWS.items():
        (folder / "suite.toml").write_text(SUITE.format(source=source, train=train, method=method))
        assert not bench.run(folder / "suite.toml", out=folder / method, progress=False).failed
        bench.predict(folder / method, "model", ["So that the API's times hold no imports."])
    return folder


@pytest.mark.parametrize("through", ["command", "api"])
@pytest.mark.parametrize(("method", "rows"), CASES)
def test_predict(benchmark, runs, shared_data, tmp_path, method, rows, through):
    tweets = (shared_data / "tweeteval/sentiment/train_text.txt").read_text("utf-8").split("\n")
    source, out = tmp_path / "new.csv", tmp_path / "labelled.csv"
    pd.DataFrame({"text": (tweets[:-1] * 10)[:rows]}).to_csv(source, index_label="id")
    if through == "api":
        benchmark.pedantic(bench.predict, [runs / method, "model", source], {"out": out})
    else:
        benchmark.pedantic(command, ["predict", runs / method, "model", source, "--out", out])
    assert len(pd.read_csv(out)) == rows
