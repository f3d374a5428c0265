import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.split import NO_SPLIT, assign, sample
from harness.errors import InputError
from tests.harness.data.samples import HEADER, ROWS, labelled, load, noted, save

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
KEYS = np.random.default_rng(0).integers(2**64, size=2000, dtype=np.uint64)
SHARES = st.sampled_from([(0.8, 0.1, 0.1), (0.6, 0.15, 0.25), (0.8, 0.1)])
TANGLED = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 60), st.integers(-1, 15)), min_size=1, max_size=80
)
LABELS = st.lists(st.integers(0, 3), min_size=1, max_size=200).map(np.array)


def assigned(rows, shares):
    labels, texts, groups = np.array(rows).T
    return assign(labels, KEYS[texts], groups, shares)


@seeded
@given(TANGLED, TANGLED, SHARES)
def test_appending_moves_no_row(old, new, shares):
    assert assigned(old + new, shares)[: len(old)].tolist() == assigned(old, shares).tolist()


@seeded
@given(TANGLED, SHARES)
def test_nothing_leaks_and_only_a_bridge_is_left_out(rows, shares):
    by_text, by_group = {}, {}
    for (_, text, group), split in zip(rows, assigned(rows, shares), strict=True):
        if split == NO_SPLIT:
            assert by_text[text] != by_group[group]
        else:
            assert by_text.setdefault(text, split) == split
            assert group < 0 or by_group.setdefault(group, split) == split


@seeded
@given(LABELS, SHARES, st.booleans())
def test_each_class_is_split_by_the_shares(labels, shares, in_order):
    labels = np.sort(labels) if in_order else labels
    splits = assign(labels, KEYS[: len(labels)], np.full(len(labels), -1), shares)
    for label in set(labels):
        counts = np.bincount(splits[labels == label], minlength=len(shares))
        assert np.abs(counts - counts.sum() * np.divide(shares, sum(shares))).max() < 2
        assert counts.sum() < len(shares) or counts.min() > 0


def test_a_period_in_the_file_does_not_pick_the_split():
    splits = assign(np.zeros(2000, int), KEYS, np.full(2000, -1), (0.8, 0.1, 0.1))
    assert np.bincount(splits).tolist() == [1600, 200, 200]
    assert np.bincount(np.flatnonzero(splits == 2) % 10, minlength=10).min() >= 8


@seeded
@given(LABELS, st.integers(4, 220))
def test_samples_are_stratified_ordered_and_nested(labels, size):
    chosen = sample(labels, size)
    assert chosen.tolist() == sorted(set(chosen))
    assert len(chosen) == min(size, len(labels))
    assert set(labels[chosen]) == set(labels)
    assert set(chosen) <= set(sample(labels, size + 7))
    expected = np.bincount(labels) * len(chosen) / len(labels)
    assert np.abs(np.bincount(labels[chosen]) - expected).max() < 3


def test_splits_and_samples_are_the_same_in_every_release(tmp_path):
    """A change here moves users' test rows, and makes every stored result incomparable."""
    dataset = load(save(tmp_path / "a.csv", [HEADER, *ROWS]), max_train=4)
    assert dataset.rows["id"].tolist() == [18, 19, 20, 37, 2, 3, 25, 36, 4, 5, 26, 39]
    assert dataset.fingerprint == "ea14fa80feb6114c"


def test_copies_stay_together_and_appending_moves_nothing(tmp_path):
    old = [[f"@ann Remark {n} http://a.example/{n}", "ab"[n // 50]] for n in range(100)]
    new = [[f"@Bo_{n}  REMARK\t{n} www.b.example", "ab"[n % 2]] for n in range(100)]
    before = load(save(tmp_path / "a.csv", [HEADER, *old]))
    assert before.source_rows == {"train": 80, "validation": 10, "test": 10}
    after = load(save(tmp_path / "a.csv", [HEADER, *old, *new]))
    splits = before.rows.sort_values("id")["split"].tolist()
    assert after.rows.sort_values("id")["split"].tolist() == splits * 2


def test_groups_stay_together(tmp_path):
    rows = [[f"Remark {n}", "ab"[n % 2], f"{'uU'[n % 2]}ser{n // 4}"] for n in range(120)]
    path = save(tmp_path / "a.csv", [[*HEADER, "user"], *rows, ["Remark 0", "a", "user1"]])
    dataset = load(path, group="user")
    assert dataset.rows.groupby(dataset.rows["id"] // 4)["split"].nunique().max() == 1
    assert list(dataset.rows) == ["split", "id", "position", "text", "label"]
    assert len(dataset.rows) == 120
    assert noted(dataset, "1 row whose text is in one split and whose group is in another")


def test_too_few_groups(tmp_path):
    path = save(tmp_path / "a.csv", [[*HEADER, "user"], *([*row, "ann"] for row in ROWS)])
    with pytest.raises(InputError, match="No row is left for validation and test"):
        load(path, group="user")


def with_splits(path, names, column="split"):
    rows = [[*row, names[n // 2 % len(names)], "ann"] for n, row in enumerate(ROWS)]
    return save(path / "a.csv", [[*HEADER, column, "user"], *rows])


def test_a_column_named_split_is_used(tmp_path):
    path = with_splits(tmp_path, ["Train", "train", " dev", "TEST"])
    dataset = load(path, group="user")
    assert dataset.rows.query("split == 'test'")["id"].tolist()[:4] == [6, 7, 14, 15]
    assert dataset.source_rows == {"train": 20, "validation": 10, "test": 10}
    assert noted(dataset, "test split has 10 rows whose 'user' is also in train")
    shared = load(path, split=(0.6, 0.2, 0.2))
    assert shared.source_rows == {"train": 24, "validation": 8, "test": 8}
    assert noted(shared, "'split' was not used")


def test_other_values_in_the_split_column(tmp_path):
    path = with_splits(tmp_path, ["train", "train", "later", "test"], "part")
    with pytest.raises(InputError, match="holds 'later', first in row 5"):
        load(path, split="part")
    named = load(path, split="part", split_names={"validation": "later"})
    assert named.source_rows == {"train": 20, "validation": 10, "test": 10}


@pytest.mark.parametrize("split", [(0.8, 0.2), (80, 10, 10), (0.9, 0.1, 0.0), (0.5, 0.1, 0.1), 0])
def test_bad_shares(split):
    with pytest.raises(ValueError, match=r"add up to 1|counted from 1"):
        load("a.csv", split=split)


def test_a_sample_keeps_positions(tmp_path):
    path = save(tmp_path / "a.csv", [HEADER, *ROWS])
    whole, part = load(path), load(path, max_train=10)
    assert part.source_rows == whole.source_rows
    assert len(labelled(part, "train")) == 10
    assert len(part.rows.merge(whole.rows)) == len(part.rows)
    assert part.fingerprint != whole.fingerprint
    with pytest.raises(InputError, match="max_test = 1 leaves out a class"):
        load(path, max_test=1)


def test_pairs_are_copies_only_if_both_texts_are(tmp_path):
    rows = [["Same question", *row] for row in ROWS]
    dataset = load(save(tmp_path / "a.csv", [["q", "a", "label"], *rows]), text=("q", "a"))
    assert dataset.source_rows == {"train": 32, "validation": 4, "test": 4}
    assert dataset.rows.sort_values("id")["pair"].tolist() == [text for text, _ in ROWS]
