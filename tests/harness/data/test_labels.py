import pytest

from harness.errors import InputError
from tests.harness.data.samples import HEADER, labelled, load, noted, save


def with_labels(folder, labels, name="a.csv"):
    rows = [[f"Remark {n} in {name}", label] for n, label in enumerate(labels)]
    return save(folder / name, [HEADER, *rows])


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["10", "2", "-1", "0.5", "-2"], ["-2", "-1", "0.5", "2", "10"]),
        (["c10", "C2", "b"], ["b", "C2", "c10"]),
        (["1.0", "1", "1,0", "1E+00", "0.00"], ["0", "1"]),
        (["1.1", "1.10", "01", "1"], ["01", "1", "1.1", "1.10"]),
        (["NA", "null", "None"], ["NA", "None", "null"]),
        (["Very  Good", "very good", "very good", "ｂａｄ", "bad", "bad"], ["bad", "very good"]),
    ],
)
def test_spelling_and_order(tmp_path, written, classes):
    assert load(with_labels(tmp_path, written * 4)).labels == classes


def test_merge_and_drop(tmp_path):
    path = with_labels(tmp_path, ["love", "fun", "joy", "sad", "worry", "4"] * 4)
    dataset = load(path, merge_labels={"joy": ["Love", "fun"]}, drop_labels=["worry", 4])
    assert [label for _, label in labelled(dataset)] == ["joy", "joy", "joy", "sad"] * 4
    assert noted(dataset, "Left out 8 rows")
    with pytest.raises(InputError, match="Did you mean 'worry'"):
        load(path, drop_labels=["wory"])
    with pytest.raises(InputError, match="merged or dropped twice"):
        load(path, merge_labels={"joy": ["fun"]}, drop_labels=["fun"])


def test_merging_can_swap_names(tmp_path):
    dataset = load(with_labels(tmp_path, "aab" * 4), merge_labels={"a": ["b"], "b": ["a"]})
    assert [label for _, label in labelled(dataset)] == list("bba" * 4)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["a", "A"] * 9, "single class 'a'"),
        ([*"ab" * 9, "c", "c"], "Too few rows to split for the class 'c'"),
        (range(50), "looks like ids"),
        (list(range(1001)) * 3, "more than 1,000 classes"),
    ],
)
def test_unusable_labels(tmp_path, written, message):
    with pytest.raises(InputError, match=message):
        load(with_labels(tmp_path, written))


def test_classes_that_a_given_split_lacks(tmp_path):
    with_labels(tmp_path, "abc" * 9, "train.csv")
    with_labels(tmp_path, "ab", "test.csv")
    assert noted(load(tmp_path), "test split has no row labelled 'c'")
    with_labels(tmp_path, "abd", "test.csv")
    with pytest.raises(InputError, match="test split has rows labelled 'd' and train has none"):
        load(tmp_path)
