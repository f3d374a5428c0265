"""Splitting texts into words, and reading their vectors."""

import gzip

import numpy as np
import pytest
import torch

from harness.data.examples import Examples
from harness.engines.networks.texts import Words
from harness.engines.networks.vectors import read_vectors
from harness.errors import InputError
from tests.harness.methods.fitting import labelled

CLEAN = "1990 0.5 -1\ngood 0.25 1e-1\ncafé -2.0 3.0\n"
VECTORS = {"1990": [0.5, -1], "good": [0.25, np.float32(0.1)], "café": [-2, 3]}
ROWS = labelled(["good film", "bad film"], [0, 1])


@pytest.fixture
def write(tmp_path):
    def write(content, name="vectors.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def read(path, wanted=VECTORS, spare=0):
    return {word: vector.tolist() for word, vector in read_vectors(path, wanted, spare).items()}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t STOP, it's <USER> NOT_bad!", "do n't stop , it 's <user> not_bad !"),
        ("Cafe\u0301 ｆｉｎｅ", "café fine"),
        ("यह अच्छा है।", "यह अच्छा है ।"),
        ("很好ok吃", "很 好 ok 吃"),
        ("ดีมาก", "ดี ม า ก"),
        ("Очень хорошо", "очень хорошо"),
        ("yes👍🏽👍🏽", "yes 👍🏽 👍🏽"),
        ("i ❤️ it", "i ❤️ it"),
    ],
)
def test_words(text, words):
    assert Words.of(Examples.unlabelled([text]), "none", 50).texts == [words.split()]


def test_only_a_longer_text_counts_as_cut():
    words = Words.of(Examples.unlabelled(["a b c", "a b c!", "a b c d e f", "a b c  "]), "none", 3)
    assert words.texts == [["a", "b", "c"]] * 4
    assert words.cut.tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "3 2\n" + CLEAN,
        "\ufeff400000 2\r\n" + CLEAN.replace("\n", " \r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "  "),
        CLEAN.replace("\n", "\n "),
        ". . . 7.0 7.0\ngood morning 7.0 7.0\n" + CLEAN + "good 7 7.0 7.0\n",
        "\x85 7.0 7.0\ngood\xa0day 7.0 7.0\n  7.0 7.0\n" + CLEAN,
        "Good 7.0 7.0\n" + CLEAN + "good 7.0 7.0\nGOOD 7.0 7.0\n",
        CLEAN.replace("café", "Cafe\u0301") + "CAFÉ 7.0 7.0\n",
    ],
)
def test_files_as_people_have_them(write, content):
    assert read(write(content)) == VECTORS


def test_a_gzipped_file(write):
    assert read(write(gzip.compress(CLEAN.encode()), "vectors.vec.gz")) == VECTORS


def test_spare_room_goes_to_the_files_first_words(write):
    assert list(read(write(CLEAN), {"café", "absent"}, spare=1)) == ["1990", "café"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no vectors"),
        ("3 2\n", "has no vectors"),
        ("text,label\ngood,1\n", "Line 1 .* no word with numbers"),
        ("good 0,5 0,25\n", "Line 1 .* no word with numbers"),
        ("3 5\n" + CLEAN, "Line 2 .* 2 values .* 5"),
        (CLEAN + "cut 0.5", "Line 4 .* 1 values .* 2"),
        (CLEAN + "long 0.5 0.5 0.5\n", "Line 4 .* 3 values .* 2"),
        (CLEAN + "film 0.5 x\n", "Line 4 .* no finite number"),
        (CLEAN + "film 0.5 nan\n", "Line 4 .* no finite number"),
        (CLEAN + "film 0.5 1e99\n", "Line 4 .* no finite number"),
        (b"1 2\ngood " + np.float32([-0.3, 0.7]).tobytes(), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("bien 0.5 0.5\n", "no word of the training texts"),
    ],
)
def test_a_bad_file_stops_the_run_before_training(trial, write, content, message):
    with pytest.raises(InputError, match=message):
        trial("text_cnn", ROWS, vectors=str(write(content)))


def test_a_missing_file_and_another_width_are_named(trial, write, tmp_path):
    with pytest.raises(InputError, match=r"absent\.txt: No such file"):
        trial("text_cnn", ROWS, vectors=str(tmp_path / "absent.txt"))
    with pytest.raises(InputError, match=r"dimensions is 50, .* have 2"):
        trial("text_cnn", ROWS, vectors=str(write(CLEAN)), dimensions=50)


def test_the_files_content_enters_the_key_and_its_name_does_not(trial, write):
    def key(content, name):
        return trial("bilstm", ROWS, vectors=str(write(content, name))).context.inspection.inputs

    assert key(CLEAN, "a") == key(CLEAN, "b") != key(CLEAN.replace("0.25", "0.125"), "b")


@pytest.mark.parametrize("freeze", [False, True])
def test_words_start_from_the_file_which_a_saved_model_does_not_need(trial, write, freeze):
    file = write(CLEAN)
    fitted = trial("text_cnn", ROWS, vectors=str(file), freeze_vectors=freeze, epochs=1).fit()
    file.unlink()
    loaded = fitted.reloaded()

    def vector(word):
        return loaded.network.table(torch.tensor([loaded.vocabulary.get(word, 0)]))[0].tolist()

    assert vector("good") == pytest.approx(VECTORS["good"], abs=0.01)
    assert (vector("good") == VECTORS["good"]) == freeze
    assert vector("café") == VECTORS["café"]  # train lacks it
    assert vector("film") != vector("unseen") == [0, 0]
    counts = fitted.context.details.parameters
    assert counts.total - counts.trainable == (6 if freeze else 4)
    assert counts.total == 6 * 2 + (3 + 4 + 5) * 2 * 100 + 300 + counts.head == 2712 + 903
