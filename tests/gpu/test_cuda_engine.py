from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from harness.engines.packed import checks
from tests.harness.engines.resuming import Interrupted, fit
from tests.harness.engines.rig import assert_same_weights, relative_error, updates

pytestmark = pytest.mark.gpu

ROWS = np.arange(16)
both_methods = pytest.mark.parametrize("method", ["full", "lora"])


@both_methods
@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_replayed_training_equals_stock_in_fp32(rig, family, method):
    stock = rig("stock", family, method, pairs=True, device="cuda")
    losses = stock.train()
    packed = rig("packed", family, method, pairs=True, device="cuda")
    assert packed.train() == pytest.approx(losses, abs=1e-4)
    assert_same_weights(packed.weights(), stock.weights())


@both_methods
def test_each_path_follows_fp32_as_closely_as_stock_does(rig, path, method):
    exact_losses, exact = updates(rig("stock", method=method, device="cuda"))
    _, stock = updates(rig("stock", method=method, **path))
    losses, packed = updates(rig("packed", method=method, **path))
    assert losses == pytest.approx(exact_losses, abs=0.05)
    assert relative_error(packed, exact) < 2 * relative_error(stock, exact) + 0.01


@both_methods
def test_gradients_with_dropout_on_match_the_forward_pass(rig, path, method):
    """With the masks held fixed, the loss falls along its gradient at the gradient's own rate."""
    packed = rig(method=method, dropout=True, **path)
    labels = torch.from_numpy(packed.rows.labels[ROWS]).cuda()
    packed.engine.encoder.dropout.seed(1)
    gradients, start = packed.gradients(ROWS), packed.weights()
    square = sum(float(gradient.square().sum()) for gradient in gradients.values())

    @torch.no_grad()
    def loss_after(change):
        for name, gradient in gradients.items():
            packed.model.get_parameter(name).copy_(start[name] + gradient * change / square)
        packed.engine.encoder.dropout.seed(1)
        return float(torch.nn.functional.cross_entropy(packed.logits(ROWS), labels))

    assert loss_after(0.1) - loss_after(-0.1) == pytest.approx(0.2, rel=0.1)


@both_methods
def test_replay_equals_eager_with_dropout_on(rig, path, method, monkeypatch):
    losses, replayed = updates(rig(method=method, dropout=True, **path))
    eager = rig(method=method, dropout=True, **path)
    monkeypatch.setattr(eager.engine, "warm_up", lambda: None)
    eager_losses, expected = updates(eager)
    assert losses == pytest.approx(eager_losses, abs=0.01)
    assert relative_error(replayed, expected) < 0.05


@pytest.mark.parametrize("site", ["attention", "others"])
def test_each_replay_draws_new_masks(rig, path, site):
    packed = rig(dropout=True, **path)
    for name, module in packed.model.named_modules():
        if isinstance(module, torch.nn.Dropout) and (".self." in name) != (site == "attention"):
            module.p = 0.0
    engine = type(packed.engine)(
        packed.model, packed.tokenizer, packed.tokens, packed.recipe, packed.context
    )
    engine.warm_up()
    assert engine.graphs
    losses = set()
    with engine.step.rehearsal():
        for _ in range(4):
            engine.take_step(packed.recipe.batches(0)[0])
            losses.add(engine.step.take_loss_sum())
    assert len(losses) == 4


def test_a_step_never_waits_for_the_device(rig, path):
    packed = rig(dropout=True, **path)
    packed.engine.warm_up()
    torch.cuda.set_sync_debug_mode("error")
    try:
        packed.engine.step.set_lr(1e-3)
        packed.engine.take_step(packed.recipe.batches(0)[0])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert packed.engine.step.take_loss_sum() > 0


def test_an_fp16_overflow_skips_the_replayed_step_and_halves_the_scale(rig):
    packed = rig(device="cuda", precision="fp16")
    packed.engine.warm_up()
    scaler, start = packed.engine.step._scaler, packed.weights()
    assert scaler.get_scale() == 2.0**16
    scaler.update(2.0**40)
    packed.engine.step.set_lr(1e-3)
    packed.engine.take_step(packed.recipe.batches(0)[0])
    assert scaler.get_scale() == 2.0**39
    assert_close(packed.weights(), start, atol=0, rtol=0)


@pytest.mark.parametrize("multiple", [64, 128, 512])
def test_filler_changes_no_gradient(rig, path, multiple):
    packed = rig(**path)
    packed.engine.packer = replace(packed.engine.packer, multiple=1)
    exact = packed.gradients(ROWS)
    packed.engine.packer = replace(packed.engine.packer, multiple=multiple)
    torch.full([2**20], torch.nan, device="cuda")  # so that memory which nothing wrote shows
    assert (
        relative_error(packed.gradients(ROWS), exact) < checks.TOLERANCE[packed.engine._dtype] / 4
    )


def test_a_resumed_trial_replays_to_the_same_end(rig, path):
    unbroken = fit(rig(dropout=True, **path))
    with pytest.raises(Interrupted):
        fit(rig(dropout=True, **path), checkpoint_after_s=0, die_at_step=13)
    resumed = fit(rig(dropout=True, **path))
    assert resumed.context.resumed_after_epoch == 2
    losses = [epoch.loss for epoch in unbroken.context.epochs]
    assert [epoch.loss for epoch in resumed.context.epochs] == pytest.approx(losses, abs=2e-3)
