from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import recall_score

import bench
from harness.errors import InputError
from harness.methods.predictions import Predictions
from tests.commands import predictions_of, trials_of, write_suite
from tests.sample import POSTS


def read(tmp_path, content, labels=("no", "yes")):
    (file := tmp_path / "labels.txt").write_bytes(content)
    context = SimpleNamespace(task=SimpleNamespace(labels=list(labels), source_rows={"test": 3}))
    return Predictions(file=str(file)).fit(None, None, context).labels.tolist()


@pytest.mark.parametrize(
    "content",
    [b"yes\nno\nyes", b"1\n0\n1\n", b"\xef\xbb\xbfYes \r\nNO\r\nyes\r\n\r\n", b"1.0\n0.0\n1.0\n"],
)
def test_labels_by_name_or_number(tmp_path, content):
    assert read(tmp_path, content) == [1, 0, 1]


def test_labels_that_are_numbers_are_never_read_as_places(tmp_path):
    assert read(tmp_path, b"1\n2\n1", labels=("1", "2", "3")) == [0, 1, 0]
    with pytest.raises(InputError, match="Line 2"):
        read(tmp_path, b"1\n0\n1", labels=("1", "2", "3"))


@pytest.mark.parametrize(
    ("content", "message"), [(b"label\nyes\nno\nyes", "has 4 lines"), (b"yes\n\nno", "Line 2")]
)
def test_a_file_that_does_not_fit(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_one_file_a_seed_and_no_costs(tmp_path):
    truth = POSTS["label"][POSTS["split"] == "test"]
    (tmp_path / "right.txt").write_text("\n".join(truth))
    (tmp_path / "flat.txt").write_text("1\n" * len(truth))
    config = "{method = 'predictions', file = ['right.txt', 'flat.txt']}"
    suite = write_suite(tmp_path, [config], seeds=(1, 2, 3))
    result = bench.run(suite, out=tmp_path / "run", set=["data.max_test=60"], progress=False)
    scores = [trial.test_scores["accuracy"] for trial in trials_of(result.path)["predictions"]]
    assert scores == pytest.approx([1, 1 / 3])
    assert result.summary[["fit_s", "trial_s", "peak_host_bytes"]].isna().all(axis=None)
    only = {"only": "predictions", "set": ["data.max_test=60", "seeds=[7]"]}
    assert bench.run(suite, out=result.path, progress=False, **only).summary["seeds_ok"][0] == 1


@pytest.mark.parametrize("sample", [[], ["data.max_test=2000"]])
def test_tweetevals_published_predictions(shared_data, tmp_path, sample):
    data, file = (
        shared_data / "tweeteval/sentiment",
        shared_data / "tweeteval/predictions/sentiment.txt",
    )
    suite = write_suite(tmp_path, [f"{{method = 'predictions', file = '{file}'}}"], data=data)
    result = bench.run(suite, out=tmp_path / "run", set=sample, progress=False)
    ids = predictions_of(result.path)["id"]
    truth, published = np.loadtxt(data / "test_labels.txt")[ids], np.loadtxt(file)[ids]
    [recall] = result.summary["macro_recall"]
    assert len(ids) == (2000 if sample else 12284)
    assert recall == pytest.approx(recall_score(truth, published, average="macro"))
    assert recall == pytest.approx(0.7286, abs=0.03 if sample else 5e-5)
