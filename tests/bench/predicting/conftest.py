import shutil
from unittest.mock import patch

import pytest

import bench
from tests.commands import write_suite
from tests.sample import POSTS

PLUGIN = """
import numpy as np
import bench

class Long(bench.Method):
    deterministic = True

    def fit(self, train, validation, context):
        return self

    def save(self, folder):
        (folder / "nothing").write_text("to learn")

    def load(self, folder, labels, device):
        return self

    def predict(self, examples):
        return bench.Prediction(np.array([int(len(text) > 60) for text in examples.texts]))
"""


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A run of an SVM that cleans its texts, naive Bayes, and a plug-in with no scores."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "long.py").write_text(PLUGIN)
    configs = [
        "{name = 'svm', method = 'tfidf_svm', clean = 'bag_of_words'}",
        "{name = 'bayes', method = 'naive_bayes'}",
        "{name = 'long', method = 'long:Long'}",
    ]
    return _run(write_suite(folder, configs))


@pytest.fixture(scope="session")
def trained_on_pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    rows = POSTS.assign(response="Well", context=[["Hello", text] for text in POSTS["text"]])
    rows.drop(columns="text").to_json(folder / "train.jsonl", orient="records", lines=True)
    (folder / "suite.toml").write_text(
        "seeds = [1]\n"
        "data = {source = 'train.jsonl', text = ['response', 'context[-1]']}\n"
        "config = [{name = 'bayes', method = 'naive_bayes'}]"
    )
    return _run(folder / "suite.toml")


@pytest.fixture
def copied(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def _run(suite):
    with patch("bench.commands.run.build_report"):  # most of a small run's time
        result = bench.run(suite, out=suite.parent / "run", progress=False)
    assert not result.failed
    return result.path
