import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tests.harness.engines.rig import (
    LABELS,
    MEAN,
    assert_same_weights,
    examples,
    relative_error,
    updates,
)

pytestmark = pytest.mark.gpu

OPTIONS = {
    "dense-one_cycle": {"head": "dense", "schedule": "one_cycle", "warmup": 0.2},
    "accumulation": {
        "batch_size": 6,
        "accumulation": 4,
        "loss": "weighted",
        "rows": examples(skewed=True),
    },
    "all_linear-rslora": {"method": "lora", "targets": "all_linear", "rslora": True},
    "modernbert": {"family": "modernbert"},
    "modernbert-mean-lora": {"family": "modernbert", "config": MEAN, "method": "lora"},
    "head_only": {"method": "head_only"},
}


@pytest.fixture(params=OPTIONS)
def options(request):
    return OPTIONS[request.param]


def test_packed_equals_stock_in_fp32(rig, options):
    stock = rig("stock", device="cuda", **options)
    losses = stock.train()
    packed = rig("packed", device="cuda", **options)
    assert packed.train() == pytest.approx(losses, abs=1e-4)
    assert_same_weights(packed.weights(), stock.weights())


def test_each_path_follows_fp32_as_closely_as_stock_does(rig, path, options):
    exact_losses, exact = updates(rig("stock", device="cuda", **options))
    _, stock = updates(rig("stock", **options, **path))
    losses, packed = updates(rig("packed", **options, **path))
    assert losses == pytest.approx(exact_losses, abs=0.05)
    assert relative_error(packed, exact) < 2 * relative_error(stock, exact) + 0.01


@pytest.mark.parametrize("name", ["accumulation", "modernbert-mean-lora"])
def test_a_step_is_replayed_and_never_waits_for_the_device(rig, path, name):
    packed = rig(dropout=True, **OPTIONS[name], **path)
    packed.engine.warm_up()
    assert packed.engine.graphs
    torch.cuda.set_sync_debug_mode("error")
    try:
        packed.engine.learn(packed.recipe.batches(0)[0], 1e-3)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert packed.engine.take_loss_sum() > 0


@pytest.mark.parametrize(
    "settings",
    [
        *OPTIONS.values(),
        {"engine": "stock", "method": "lora", "dora": True},
        {"engine": "stock", "family": "llama", "gradient_checkpointing": True},
    ],
)
def test_a_saved_model_gives_its_predictions_on_either_device(rig, path, tmp_path, settings):
    trial = rig(epochs=1, **settings, **path)
    fitted = trial.fit()
    assert trial.context.details.engine_note is None
    scores = fitted.predict(trial.rows).scores
    fitted.save(tmp_path / "model")
    assert np.isfinite(scores).all()
    for device, tolerance in (("cuda", 1e-3), ("cpu", 0.05)):
        loaded = trial.settings.load(tmp_path / "model", LABELS, device)
        assert_close(loaded.predict(trial.rows).scores, scores, atol=tolerance, rtol=0)
