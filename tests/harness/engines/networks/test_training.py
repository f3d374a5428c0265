"""What holds for every word model and every head."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file
from torch.testing import assert_close

from harness.data.examples import Examples
from harness.engines.networks.texts import Words
from harness.errors import InputError
from harness.methods import METHODS
from tests.harness.engines.networks.trials import (
    HEADS,
    KINDS,
    LABELS,
    WORD_MODELS,
    odd_rows,
    posts,
    tweets,
)
from tests.harness.engines.resuming import Interrupted
from tests.harness.methods.fitting import labelled
from tests.sample import ROOT


def accuracy_over_majority(trial, test):
    right = trial.model.predict(test).labels == test.labels
    return right.mean() - np.bincount(test.labels).max() / len(test)


def weights(trial):
    return load_file(trial.save() / "model.safetensors")


@pytest.mark.parametrize("kind", WORD_MODELS)
def test_the_defaults_beat_the_majority_on_a_hundred_rows(trial, kind):
    fitted = trial(kind, posts(0, 100), posts(100, 160)).fit()
    assert accuracy_over_majority(fitted, posts(200, 1000)) > 0.05


@pytest.mark.parametrize("head", HEADS)
def test_a_head_learns_what_the_vectors_hold(trial, head):
    """A random encoder's vectors differ little, but still tell which word a text repeats."""
    texts = [
        f"{word} {word} {word} {text[:20]}"
        for word in ["the", "a", "to"]
        for text in posts(0, 30).texts
    ]
    rows = labelled(texts, np.arange(90) // 30)
    assert accuracy_over_majority(trial(f"embedding-{head}", rows, epochs=5).fit(), rows) > 0.5


def test_glove_beats_the_majority_on_tweets(trial, shared_data):
    vectors = str(shared_data / "glove" / "glove.6B.100d.subset.txt")
    rows = tweets(shared_data, "train", 1000), tweets(shared_data, "val", 200)
    fitted = trial("stacked_cnn", *rows, vectors=vectors, epochs=4).fit()
    assert accuracy_over_majority(fitted, tweets(shared_data, "val")) > 0.05


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_gives_the_stored_scores_whatever_the_batch(trial, kind, pairs):
    rows = odd_rows(pairs)
    fitted = trial(kind, rows, epochs=2, batch_size=16, loss="weighted").fit()
    stored, loaded = fitted.context.best_validation.scores, fitted.reloaded()
    assert stored.std(0).min() > 1e-3
    assert_allclose(loaded.predict(rows).scores, stored, atol=1e-6)
    for row in range(9):
        alone = Examples.unlabelled([rows.texts[row]], (pairs and [rows.pairs[row]]) or None)
        assert_allclose(loaded.predict(alone).scores[0], stored[row], atol=1e-5)
    assert loaded.predict(Examples.unlabelled([], [] if pairs else None)).scores.shape == (0, 3)
    with pytest.raises(InputError, match="two texts" if pairs else "one text"):
        loaded.predict(odd_rows(not pairs))

    details, epochs = fitted.context.details, fitted.context.epochs
    assert details.truncated_share["train"] == (2 if pairs else 1) / 33
    assert fitted.context.inspection.steps == sum(epoch.steps for epoch in epochs) == 6


@pytest.mark.parametrize("kind", ["text_cnn", "embedding-linear"])
def test_it_learns_which_text_of_a_pair_has_a_word(trial, kind):
    rows = labelled(["the", "a"] * 16, [0, 1] * 16, ["a", "the"] * 16)
    assert accuracy_over_majority(trial(kind, rows, epochs=2).fit(), rows) == 0.5


@pytest.mark.parametrize("kind", [*WORD_MODELS, "embedding-linear"])
def test_batches_of_one_empty_text_train(trial, kind):
    rows = labelled(["", ""], [0, 1])
    assert np.isfinite(trial(kind, rows, epochs=1, batch_size=1).fit().context.epochs[0].loss)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "embedding-linear"])
def test_the_seed_sets_where_every_layer_starts(trial, kind):
    one, other = (
        weights(trial(kind, posts(0, 33), seed=seed, epochs=1, lr=1e-9).fit()) for seed in (1, 2)
    )
    matrices = [name for name, tensor in one.items() if tensor.dim() > 1 and tensor.numel()]
    assert len(matrices) > 1
    assert [name for name in matrices if torch.allclose(one[name], other[name], atol=1e-4)] == []


def test_loading_a_model_leaves_the_callers_random_numbers_alone(trial):
    fitted = trial("text_cnn", posts(0, 33), epochs=1).fit()
    before = torch.get_rng_state()
    fitted.reloaded()
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("kind", ["bilstm", "stacked_cnn", "embedding-cnn"])
def test_a_resumed_trial_ends_exactly_as_an_unbroken_one(trial, kind):
    def make():
        return trial(kind, posts(0, 33), epochs=4, batch_size=16)

    def die(done):
        if done == 8:
            raise Interrupted

    unbroken, broken, resumed = make().fit(), make(), make()
    broken.context.on_step, broken.context.checkpoint_after_s = die, 0
    with pytest.raises(Interrupted):
        broken.fit()
    resumed.context.scratch = broken.context.scratch
    assert resumed.fit().context.resumed_after_epoch == 2
    assert [e.loss for e in resumed.context.epochs] == [e.loss for e in unbroken.context.epochs]
    assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("min_delta", "epochs", "best"),
    [(0, 7, 5), (0.015, 7, 5), (0.05, 4, 4)],
)
def test_small_gains_use_up_the_patience_and_the_best_epoch_is_restored(
    trial, monkeypatch, min_delta, epochs, best
):
    rows = posts(0, 20)
    scripted = trial("stacked_cnn", rows, batch_size=10, patience=2, min_delta=min_delta)
    scores = iter([0.3, 0.5, 0.51, 0.52, 0.54, 0.54, 0.1, 0.9])
    monkeypatch.setattr(scripted.context, "scores", lambda *_: {"macro_f1": next(scores)})
    context = scripted.fit().context
    assert (len(context.epochs), context.best_epoch) == (epochs, best)
    assert_allclose(scripted.model.predict(rows).scores, context.best_validation.scores, rtol=0)


@pytest.mark.parametrize("optimizer", ["adam", "adamw"])
def test_the_updates_are_those_of_a_plain_loop(trial, optimizer):
    rows = posts(0, 12)
    settings = {"dropout": 0, "epochs": 1, "batch_size": 12, "schedule": "constant"}
    settings |= {"optimizer": optimizer, "weight_decay": 0.1, "maps": 4, "dimensions": 8}
    plain = trial("text_cnn", rows, **settings | {"lr": 1e-30}).fit().model
    ours = trial("text_cnn", rows, **settings | {"epochs": 3, "lr": 0.01})
    rising = iter(range(3))
    ours.context.scores = lambda *_: {"macro_f1": next(rising)}

    network, inputs = plain.network, plain.inputs(Words.of(rows, "none", 128), rows.labels, "train")
    network.table.trained.sparse = False
    groups = [
        {"params": [p], "weight_decay": 0.1 if p.ndim > 1 else 0} for p in network.parameters()
    ]
    adam = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[optimizer](groups, lr=0.01)
    for _ in range(3):
        adam.zero_grad()
        logits = network(inputs.batch(np.arange(12)))
        torch.nn.functional.cross_entropy(logits, torch.tensor(rows.labels)).backward()
        adam.step()
    assert_close(weights(ours.fit()), dict(network.state_dict()), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("rows", "size"), [(10, 2), (800, 25), (45_615, 128)])
def test_the_default_batch_grows_with_the_data(rows, size):
    assert METHODS["bilstm"]().sized(rows).batch_size == size
    assert METHODS["bilstm"](batch_size=7).sized(rows).batch_size == 7


@pytest.mark.parametrize("kind", ["text_cnn", "embedding-linear"])
def test_a_damaged_folder_is_refused(trial, kind):
    fitted = trial(kind, posts(0, 4), epochs=1).fit()
    files = [file for file in fitted.save().rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    folder = next(file.parent for file in files if file.name == "model.json")
    for file in files:
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(InputError, match="damaged"):
            fitted.settings.load(folder, LABELS, "cpu")
        file.write_bytes(whole)
    other = {"maps": 10**9} if kind == "text_cnn" else {"head": "cnn"}
    with pytest.raises(InputError, match="damaged"):
        fitted.settings.model_copy(update=other).load(folder, LABELS, "cpu")


def test_a_vocabulary_that_does_not_fit_the_weights_is_refused(trial):
    fitted = trial("text_cnn", posts(0, 4), epochs=1).fit()
    file = fitted.save() / "model.json"
    description = json.loads(file.read_text())
    del description["vocabulary"][1]
    file.write_text(json.dumps(description))
    with pytest.raises(InputError, match="vocabulary"):
        fitted.settings.load(file.parent, LABELS, "cpu")


def test_a_word_model_trains_without_transformers(tmp_path):
    script = """
import pathlib, sys
from tests.harness.engines.networks.trials import Trial, posts
Trial(pathlib.Path(sys.argv[1]), "bilstm", posts(0, 4), epochs=1).fit().reloaded()
assert "transformers" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT, check=True)
