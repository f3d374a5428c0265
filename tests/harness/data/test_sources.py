"""Folders and hub data."""

from unittest.mock import Mock

import datasets
import huggingface_hub
import pytest

from harness.errors import InputError
from tests.harness.data.samples import HEADER, ROWS, labelled, load, noted, save

TRAIN, VALIDATION, TEST = ROWS[:30], ROWS[30:34], ROWS[34:]
NAMES = ["good", "bad"]  # not in sorted order


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def splits_of(dataset):
    return [labelled(dataset, split) for split in ("train", "validation", "test")]


def hub_split(rows, with_labels=True):
    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=NAMES)}
    columns = {
        "text": [text for text, _ in rows],
        "label": [NAMES.index(label) if with_labels else -1 for _, label in rows],
    }
    return datasets.Dataset.from_dict(columns, datasets.Features(features))


def hub_copy(folder, **subsets):
    card = "---\nconfigs:\n"
    for subset, splits in subsets.items():
        card += f"- config_name: {subset}\n  data_files:\n"
        (folder / subset).mkdir(parents=True)
        for name, split in splits.items():
            card += f"  - split: {name}\n    path: {subset}/{name}-*\n"
            split.to_parquet(folder / subset / f"{name}-00000-of-00001.parquet")
    save(folder / "README.md", card + "---\n")
    return folder


def three_splits():
    return {"train": hub_split(TRAIN), "dev": hub_split(VALIDATION), "test": hub_split(TEST)}


def test_folder_of_files(tmp_path):
    for name, rows in {"reviews_train.csv": TRAIN, "Dev.csv": VALIDATION, "test.csv": TEST}.items():
        save(tmp_path / name, [HEADER, *rows])
    save(tmp_path / "sample_submission.csv", "id\n1\n")
    save(tmp_path / "._test.csv", b"\0\5")
    dataset = load(tmp_path, subset="ignored")
    assert splits_of(dataset) == [TRAIN, VALIDATION, TEST]
    assert noted(dataset, "Not used as a split: 'sample_submission.csv'")


def test_a_missing_split_comes_from_train(tmp_path):
    save(tmp_path / "train.csv", [HEADER, *TRAIN])
    save(tmp_path / "test.csv", [HEADER, *TEST])
    train, validation, test = splits_of(load(tmp_path))
    assert test == TEST
    assert sorted(train + validation) == sorted(TRAIN)


@pytest.mark.parametrize("label", [[], [""], ["-1"]])
def test_test_file_without_labels(tmp_path, label):
    save(tmp_path / "train.csv", [HEADER, *TRAIN])
    rows = [[text, *label] for text, _ in TEST]
    save(tmp_path / "test.csv", [HEADER[: len(label) + 1], *rows])
    dataset = load(tmp_path)
    assert labelled(dataset) == TRAIN
    assert noted(dataset, "test.csv has no labels")


def test_two_files_for_one_split_need_a_choice(tmp_path):
    for name, rows in {"train.csv": TRAIN, "test_a.csv": VALIDATION, "test_b.csv": TEST}.items():
        save(tmp_path / name, [HEADER, *rows])
    with pytest.raises(InputError, match=r"'test_a\.csv', 'test_b\.csv' could be the test split"):
        load(tmp_path)
    dataset = load(tmp_path, split_names={"validation": "test_a", "test": "test_b.csv"})
    assert splits_of(dataset) == [TRAIN, VALIDATION, TEST]


@pytest.fixture
def tweeteval(tmp_path):
    save(tmp_path / "mapping.txt", "0\tgood\n1\tbad")
    for split in ("train", "val", "test"):
        save(tmp_path / f"{split}_text.txt", f'"One\u2028{split}\x85\rtweet \nNA\n')
        save(tmp_path / f"{split}_labels.txt", "1\n0\n")
    return tmp_path


def test_tweeteval_folder(tweeteval):
    dataset = load(tweeteval, subset="sentiment")
    assert dataset.labels == NAMES
    assert labelled(dataset, "validation") == [['"One\u2028val\x85\rtweet', "bad"], ["NA", "good"]]


@pytest.mark.parametrize(
    ("labels", "message"), [("1\n", "has 2 lines"), ("1\n7\n", "line 2: add '7'")]
)
def test_tweeteval_labels_must_fit(tweeteval, labels, message):
    save(tweeteval / "val_labels.txt", labels)
    with pytest.raises(InputError, match=message):
        load(tweeteval)


def test_real_tweeteval(shared_data):
    folder = shared_data / "tweeteval" / "sentiment"
    dataset = load(folder, max_test=2000)
    assert dataset.labels == ["negative", "neutral", "positive"]
    assert dataset.source_rows == {"train": 45615, "validation": 2000, "test": 12284}
    test = dataset.rows[dataset.rows["split"] == "test"]
    lines = (folder / "test_labels.txt").read_text().split()
    assert test["label"].tolist() == [int(lines[position]) for position in test["position"]]


def test_hub_layout_with_subsets(tmp_path):
    folder = hub_copy(tmp_path / "copy", mood=three_splits(), other={"train": hub_split(ROWS)})
    dataset = load(folder, subset="mood")
    assert dataset.labels == NAMES
    assert splits_of(dataset) == [TRAIN, VALIDATION, TEST]
    assert load(folder / "mood", subset="mood").fingerprint == dataset.fingerprint
    assert load(folder / "other" / "train-00000-of-00001.parquet").labels == NAMES
    for subset in (None, "mod"):
        with pytest.raises(InputError, match=r"'mood', 'other'.*data\.subset"):
            load(folder, subset=subset)


def test_hub_test_split_without_labels(tmp_path):
    folder = hub_copy(tmp_path / "copy", mood=three_splits() | {"test": hub_split(TEST, False)})
    dataset = load(folder)
    assert labelled(dataset, "validation") == VALIDATION
    assert noted(dataset, "The split 'test' has no labels")
    assert labelled(load(folder, split_names={"test": "dev"}), "test") == VALIDATION


def test_hub_csv_keeps_na(tmp_path):
    save(tmp_path / "copy" / "data" / "train-00000-of-00001.csv", [HEADER, *ROWS])
    assert labelled(load(tmp_path / "copy")) == ROWS


def test_save_to_disk(tmp_path):
    datasets.DatasetDict(three_splits()).save_to_disk(tmp_path / "all")
    dataset = load(tmp_path / "all")
    assert dataset.labels == NAMES
    assert splits_of(dataset) == [TRAIN, VALIDATION, TEST]
    assert labelled(load(tmp_path / "all" / "train")) == TRAIN


def test_unreachable_hub_is_asked_once(monkeypatch):
    ask = Mock(side_effect=OSError("Connection refused"))
    monkeypatch.setattr(huggingface_hub, "dataset_info", ask)
    with pytest.raises(InputError, match=r"cannot be reached \(Connection refused\).*--data"):
        load("some/name")
    ask.assert_called_once()


def test_unreachable_hub_leaves_only_the_cache(monkeypatch):
    def from_cache(*_):
        assert datasets.config.HF_HUB_OFFLINE
        return Mock(info=Mock(splits=None), as_dataset=three_splits)

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub, "dataset_info", Mock(side_effect=OSError))
    monkeypatch.setattr(datasets, "load_dataset_builder", from_cache)
    assert splits_of(load("some/name")) == [TRAIN, VALIDATION, TEST]
    assert not datasets.config.HF_HUB_OFFLINE


def test_unknown_data_set_points_to_data(monkeypatch):
    unknown = datasets.exceptions.DatasetNotFoundError("No such set")
    monkeypatch.setattr(huggingface_hub, "dataset_info", Mock())
    monkeypatch.setattr(datasets, "load_dataset_builder", Mock(side_effect=unknown))
    with pytest.raises(InputError, match=r"'some/name': No such set.*--data"):
        load("some/name")


def test_missing_and_empty_sources(tmp_path):
    for source in (tmp_path / "nothing", "nothing.csv"):
        with pytest.raises(InputError, match="does not exist"):
            load(source)
    with pytest.raises(InputError, match="holds no data file"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["train.jsonl", "a_folder"])
def test_a_missing_source_says_where_to_get_it(name, tmp_path):
    with pytest.raises(InputError, match=rf"^{name} is not here\. It is at a\.org\. Download it"):
        load(tmp_path / name, origin="It is at a.org.")
