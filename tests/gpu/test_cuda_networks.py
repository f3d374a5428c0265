"""The word models and the heads on a GPU."""

import pytest
import torch
from numpy.testing import assert_allclose

from harness.data.examples import Examples
from tests.harness.engines.networks.trials import KINDS, Trial, network_settings, odd_rows

pytestmark = pytest.mark.gpu


@pytest.fixture
def fit(tmp_path, tiny_model, monkeypatch):
    # TF32 rounds to three digits, which would hide a fault among the differences from a CPU.
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)

    def fit(kind, device, **settings):
        settings |= network_settings(kind, tiny_model) | {"epochs": 2, "batch_size": 16}
        return Trial(tmp_path, train=odd_rows(pairs=True), device=device, **settings).fit()

    return fit


@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_trains_as_a_cpu_does_and_its_model_loads_on_both(fit, kind):
    exact = {"dropout": 0} | ({"precision": "fp32"} if kind.startswith("embedding") else {})
    on_cpu, on_gpu = fit(kind, "cpu", **exact), fit(kind, "cuda", **exact)
    assert on_gpu.context.clock.times().warmup_s > 0
    losses = ([epoch.loss for epoch in each.context.epochs] for each in (on_gpu, on_cpu))
    assert_allclose(*losses, rtol=0.01)

    rows, stored = on_gpu.train, on_gpu.context.best_validation.scores
    alone = Examples.unlabelled(rows.texts[:1], rows.pairs[:1])
    for device in ("cuda", "cpu"):
        loaded = on_gpu.reloaded(device)
        assert_allclose(loaded.predict(rows).scores, stored, atol=1e-4)
        assert_allclose(loaded.predict(alone).scores, stored[:1], atol=1e-4)


def test_each_trial_on_a_gpu_embeds_for_itself_in_half_precision(fit):
    fit("embedding-linear", "cuda")
    second = fit("embedding-linear", "cuda")
    assert second.context.clock.carried == {}
    assert second.context.details.precision in ("bf16", "fp16")
    scores = second.reloaded("cuda").predict(second.train).scores
    assert_allclose(scores, second.context.best_validation.scores, atol=1e-4)
