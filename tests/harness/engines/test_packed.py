import weakref
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from harness.engines.packed import checks
from harness.engines.packed.attention import Attention
from harness.engines.packed.batch import Packer
from harness.engines.packed.dropout import Dropout
from harness.engines.packed.families import NotCovered
from harness.engines.packed.floor import step_flops
from harness.engines.packed.forward import PackedModel
from harness.engines.tokens import Tokens
from tests.harness.engines.rig import MEAN

ROWS = np.arange(16)


def packer_of(lengths, layout, multiple=1):
    lengths = np.array(lengths)
    tokens = Tokens(np.zeros(lengths.sum(), np.int32), np.zeros(0), lengths, lengths < 0)
    return Packer(tokens, layout, None, multiple)


@pytest.mark.parametrize("method", ["full", "lora"])
@pytest.mark.parametrize("layout", ["grouped", "padded"])
@pytest.mark.parametrize("family", ["roberta", "modernbert"])
def test_rounding_the_token_count_up_changes_no_gradient(rig, method, layout, family):
    packed = rig("packed", family, method, config=MEAN if family == "modernbert" else None)
    exact, tokens = packed.gradients(ROWS), packed.engine.packer.shape(ROWS).tokens
    packed.engine.packer = replace(packed.engine.packer, layout=layout, multiple=256)
    assert packed.engine.packer.shape(ROWS).tokens > tokens
    assert_close(packed.gradients(ROWS), exact, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"family": "bert"},
        {"family": "roberta"},
        {"family": "distilbert"},
        {"family": "modernbert", "config": MEAN},
        {"head": "dense", "accumulation": 4, "batch_size": 4},
    ],
)
@pytest.mark.parametrize("method", ["full", "lora"])
def test_a_step_reads_no_tensor_back_to_the_host(rig, monkeypatch, settings, method):
    packed = rig(method=method, dropout=True, precision="bf16", **settings)
    engine, seen = packed.engine, set()
    engine.set_training(True)
    # As on a GPU.
    engine.packer = replace(engine.packer, layout="padded")
    packed.model.get_input_embeddings().sparse = False

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.add(function)
            return function(*args, **(kwargs or {}))

    for name in ("tolist", "numpy", "cpu"):
        monkeypatch.setattr(torch.Tensor, name, lambda *_, name=name: pytest.fail(name))
    with Record():
        engine.take_step(ROWS)
    waiting = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    assert any("fused_adamw" in str(function) for function in seen)
    assert not [function for function in seen if waiting & set(function.tags)]


def test_attention_work_follows_each_rows_length():
    lengths = [500, 10, 10, 10] * 4
    blocks = packer_of(lengths, "grouped").shape(ROWS).blocks
    assert sum(rows * length**2 for rows, length in blocks) == sum(n**2 for n in lengths)


@pytest.mark.parametrize(("layout", "most"), [("ragged", 12), ("padded", 40)])
@pytest.mark.parametrize("longest", [50, 500])
def test_a_gpu_needs_few_shapes_with_little_filler(layout, most, longest):
    lengths = np.random.default_rng(0).integers(5, longest, 16_000)
    packer, batches = packer_of(lengths, layout, 64), np.arange(16_000).reshape(-1, 16)
    shapes = [packer.shape(rows) for rows in batches]
    assert len(set(shapes)) <= most * (1 + (longest > 128))
    for shape, rows in zip(shapes, batches, strict=True):
        filler = shape.tokens - lengths[rows].sum()
        assert 0 <= filler < max(64, lengths[rows].sum() / 8)
        assert shape.longest >= max(*lengths[rows], filler if layout == "ragged" else 0)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_dropout_drops_its_share_keeps_the_mean_and_draws_anew(rate):
    dropout, ones = Dropout(), torch.ones(1001, 999, requires_grad=True)
    first, second = dropout(ones, rate), dropout(ones, rate)
    assert (first == 0).float().mean().item() == pytest.approx(rate, abs=0.002)
    assert first.mean().item() == pytest.approx(1, abs=0.004)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(rate**2, abs=0.002)
    assert_close(torch.autograd.grad(first.sum(), ones)[0], first.detach())


@pytest.mark.parametrize("method", ["full", "lora", "head_only"])
def test_an_engine_is_freed_without_the_garbage_collector(rig, method):
    """That might free its CUDA graphs during another engine's capture, which would then fail."""
    trial = rig(method=method)
    trial.engine.warm_up()
    engine = weakref.ref(trial.engine)
    del trial.engine
    assert engine() is None


def test_a_rehearsed_step_leaves_no_trace(rig):
    plain, rehearsed = rig(dropout=True), rig(dropout=True)
    with rehearsed.engine.step.rehearsal():
        rehearsed.engine.take_step(ROWS)
    assert plain.train() == rehearsed.train()
    assert_close(rehearsed.weights(), plain.weights(), atol=0, rtol=0)


def test_a_wrong_forward_pass_fails_the_self_check_and_trains_on_stock(rig, monkeypatch):
    monkeypatch.setattr(Attention, "__call__", lambda self, query, key, value, *_: value)
    trial = rig(method="lora")
    trial.fit()
    assert (trial.context.details.engine, len(trial.context.epochs)) == ("stock", 4)
    assert "self-check: its forward pass" in trial.context.details.engine_note


def test_the_self_check_catches_another_mask_in_the_backward_pass(rig, monkeypatch):
    engine = rig().engine
    engine.set_training(True)
    batch = engine.on_device(*engine.packer.pack(ROWS))
    checks.check_attention_gradient(engine.encoder, batch, 32, torch.float32)

    def two_masks(self, *inputs, honest=Attention.__call__):
        forward, backward = honest(self, *inputs), honest(self, *inputs)
        return backward + (forward - backward).detach()

    monkeypatch.setattr(Attention, "__call__", two_masks)
    with pytest.raises(NotCovered, match="under dropout"):
        checks.check_attention_gradient(engine.encoder, batch, 32, torch.bfloat16)


@pytest.mark.parametrize("method", ["full", "lora"])
@pytest.mark.parametrize("family", ["bert", "modernbert"])
def test_the_floor_is_just_under_the_engines_counted_work(rig, method, family):
    from torch.utils.flop_counter import FlopCounterMode

    packed = rig(
        family=family, method=method, batch_size=65, **({"rank": 1} if method == "lora" else {})
    )
    with FlopCounterMode(display=False) as counter:
        packed.gradients(np.arange(65))
    counts = counter.get_flop_counts()["Global"]
    dense = counts[torch.ops.aten.mm] + counts[torch.ops.aten.addmm]
    assert 0.8 * dense < step_flops(packed.model, packed.tokens, packed.recipe) <= dense


def test_the_self_check_catches_a_wrong_window_though_the_first_rows_are_short(rig, monkeypatch):
    packed = rig(family="modernbert")
    monkeypatch.setattr("harness.engines.packed.attention._windowed", lambda bias, window: bias)
    with pytest.raises(NotCovered, match="its forward pass"):
        packed.engine.check_forward(packed.tokens, np.array([0, 1]))


@pytest.mark.parametrize("method", ["lora", "head_only"])
def test_frozen_fp32_weights_are_not_copied_on_a_cpu(rig, method):
    model = (stock := rig("stock", method=method)).model
    places = [weight.data_ptr() for weight in model.parameters()]
    PackedModel(model, stock.tokenizer, torch.device("cpu"), "fp32", nullcontext)
    assert [weight.data_ptr() for weight in model.parameters()] == places
