"""`packed` equals `stock`."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from harness.engines.packed import encoder
from harness.engines.packed.dropout import Dropout
from tests.harness.engines.rig import FAMILIES, MEAN, assert_same_weights, examples, relative_error

ROUNDING = {"atol": 1e-5, "rtol": 1e-4}
BATCHES = [np.arange(16), np.array([0]), np.array([1, 3])]

every_family = pytest.mark.parametrize("family", FAMILIES)
both_methods = pytest.mark.parametrize("method", ["full", "lora"])


def assert_same_training(rig, *arguments, **settings):
    stock = rig("stock", *arguments, **settings)
    start = stock.weights()
    gradients = [stock.gradients(rows) for rows in BATCHES]
    logits, losses = stock.engine.logits(stock.tokens), stock.train()
    trained_logits = stock.engine.logits(stock.tokens)

    packed = rig("packed", *arguments, **settings)
    assert_close(packed.engine.logits(packed.tokens), logits, **ROUNDING)
    for rows, expected in zip(BATCHES, gradients, strict=True):
        assert_close(packed.gradients(rows), expected, **ROUNDING)
    packed.model.zero_grad()
    assert packed.train() == pytest.approx(losses, abs=1e-4)
    assert_same_weights(packed.weights(), stock.weights())
    assert_close(packed.engine.logits(packed.tokens), trained_logits, atol=1e-4, rtol=0)
    assert max((start[name] - end).abs().max() for name, end in stock.weights().items()) > 5e-3


@every_family
@both_methods
@pytest.mark.parametrize("pairs", [False, True])
def test_logits_gradients_and_weights_after_20_steps(rig, family, method, pairs):
    assert_same_training(rig, family, method, pairs=pairs)


@pytest.mark.parametrize(
    "settings",
    [
        {
            "loss": "weighted",
            "rows": examples(skewed=True),
            "schedule": "constant",
            "warmup": 0,
            "weight_decay": 0.5,
        },
        {"schedule": "one_cycle", "warmup": 0.2},
        {"head": "dense", "family": "bert"},
        {"head": "dense", "family": "distilbert"},
        {"head": "dense", "family": "roberta", "method": "lora"},
        {"head": "dense", "family": "modernbert", "config": MEAN},
        {"family": "modernbert", "config": MEAN | {"attention_bias": False, "mlp_bias": True}},
        {"family": "modernbert", "config": MEAN, "method": "lora", "targets": "all_linear"},
        {"method": "lora", "targets": "all_linear", "rslora": True, "pairs": True},
        {"method": "lora", "targets": "attention", "family": "distilbert"},
        {"method": "head_only"},
        {"method": "head_only", "family": "roberta", "accumulation": 2, "batch_size": 8},
        {"method": "head_only", "family": "modernbert", "config": MEAN},
        {"method": "head_only", "family": "distilbert", "head": "dense"},
        {"method": "lora", "targets": ["key", "dense"], "rank": 3, "alpha": 5},
    ],
)
def test_other_settings(rig, settings):
    assert_same_training(rig, **settings)


@pytest.mark.parametrize("targets", ["query_value", "all_linear"])
def test_frozen_query_key_and_value_joined_as_on_a_gpu(rig, monkeypatch, targets):
    monkeypatch.setattr(encoder, "_usable_in_place", lambda *_: False)
    assert_same_training(rig, method="lora", targets=targets)


@pytest.mark.parametrize("engine", ["packed", "stock"])
@pytest.mark.parametrize(("method", "loss"), [("full", "weighted"), ("lora", "plain")])
def test_accumulation_gives_the_update_of_the_whole_batch(rig, engine, method, loss):
    """65 rows in updates of 24: the last has parts of 6, 6 and 5 rows."""
    settings = {"method": method, "loss": loss, "rows": examples(skewed=True)}
    whole = rig("stock", batch_size=24, **settings)
    losses = whole.train()
    parts, sizes = rig(engine, batch_size=6, accumulation=4, **settings), set()
    parts.model.classifier.register_forward_hook(
        lambda layer, _, out: sizes.add(len(out)) if layer.training else None
    )
    assert parts.train() == pytest.approx(losses, abs=1e-5)
    assert_same_weights(parts.weights(), whole.weights())
    assert sizes == {5, 6}


@pytest.mark.parametrize("engine", ["packed", "stock"])
def test_the_weighted_loss_of_pairs_is_that_of_the_libraries_alone(rig, engine):
    """Over all rows, it is the mean of the classes' mean losses."""
    rows = examples(pairs=True, skewed=True)
    trial = rig(engine, rows=rows, loss="weighted", batch_size=65, epochs=1, max_length=40)
    batch = trial.tokenizer(
        rows.texts, rows.pairs, padding=True, truncation=True, max_length=40, return_tensors="pt"
    )
    assert batch["token_type_ids"].any(1).all()
    each = F.cross_entropy(trial.model(**batch).logits, torch.tensor(rows.labels), reduction="none")
    expected = np.mean([each[rows.labels == label].mean().item() for label in range(3)])
    assert abs(each.mean().item() - expected) > 0.01
    assert trial.train() == pytest.approx([expected], abs=1e-5)


@every_family
@both_methods
def test_dropout_has_the_same_sites_and_rates(rig, monkeypatch, family, method):
    """Each site has its own rate, and a visible stand-in for the mask shows where it acts."""
    rates = []

    def marked(x, p=0.5, training=True, inplace=False):
        if not (training and p):
            return x
        rates.append(p)
        return x * (1 + p)

    monkeypatch.setattr(F, "dropout", marked)
    monkeypatch.setattr(Dropout, "__call__", lambda self, x, rate: marked(x, rate, self.training))
    rows = np.arange(4, 12)
    stock = rig("stock", family, method, dropout=True)
    stock.model.set_attn_implementation("eager")
    expected, expected_rates = stock.logits(rows), sorted(rates)
    rates.clear()
    assert_close(rig("packed", family, method, dropout=True).logits(rows), expected, **ROUNDING)
    assert sorted(rates) == expected_rates
    assert len(rates) >= 6


@both_methods
def test_bf16_is_as_close_to_fp32_as_autocast_is(rig, method):
    rows = BATCHES[0]
    stock = rig("stock", method=method)
    exact = stock.gradients(rows)
    with torch.autocast("cpu", torch.bfloat16):
        autocast_error = relative_error(stock.gradients(rows), exact)
    packed = rig("packed", method=method, precision="bf16")
    packed.engine.warm_up()
    assert 1e-4 < relative_error(packed.gradients(rows), exact) < 1.5 * autocast_error
