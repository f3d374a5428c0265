"""What each option trains, and on which engine."""

import pytest
import torch
from peft.tuners.lora import LoraLayer
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForSequenceClassification

from harness.engines.model import adapt, count_parameters
from harness.engines.packed.encoder import Encoder
from harness.errors import InputError
from harness.methods.transformer import Full, HeadOnly, Lora

BERT_LIKE = ["bert", "roberta", "xlm-roberta", "camembert", "electra"]
# The adapters in one block: query_value, attention, all_linear.
ADAPTERS = dict.fromkeys([*BERT_LIKE, "distilbert", "mpnet"], (2, 4, 6)) | {
    "modernbert": (1, 2, 4),
    "llama": (2, 4, 7),
    "gpt2": (1, 2, 4),
}


def skeleton(family, settings, **config):
    with torch.device("meta"):
        config = AutoConfig.for_model(family, num_labels=3, **config)
        return adapt(AutoModelForSequenceClassification.from_config(config), settings)


def counts_of(model):
    return count_parameters(
        model, torch.optim.SGD(p for p in model.parameters() if p.requires_grad)
    )


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize("family", ADAPTERS)
def test_each_preset_adapts_its_layers_in_every_block_and_nothing_else(family):
    presets = ["query_value", "attention", "all_linear"]
    for preset, expected in zip(presets, ADAPTERS[family], strict=True):
        model = skeleton(family, Lora(model="any", targets=preset), num_hidden_layers=2)
        names = [name for name, layer in model.named_modules() if isinstance(layer, LoraLayer)]
        assert len(names) == 2 * expected
        assert [sum(f".{block}." in name for name in names) for block in (0, 1)] == [expected] * 2
        if preset == "attention":
            assert all("attention" in name or "attn" in name for name in names)


def test_rslora_scales_by_the_root_of_the_rank():
    model = skeleton("bert", Lora(model="any", rank=16, alpha=8, rslora=True), num_hidden_layers=1)
    assert {m.scaling["default"] for m in model.modules() if isinstance(m, LoraLayer)} == {2}


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_the_dense_head_is_the_same_on_every_body(family):
    model = skeleton(family, Full(model="any", head="dense", head_dropout=0.37))
    assert counts_of(model).head == 769 * 768 + 769 * 512 + 513 * 3
    assert [layer.p for layer in model.classifier if hasattr(layer, "p")] == [0.37, 0.37]
    assert not [name for name, _ in model.named_parameters() if "pooler" in name]


def test_an_encoder_decoder_takes_no_dense_head():
    with pytest.raises(InputError, match="Remove head"):
        skeleton("t5", Full(model="any", head="dense"))


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_head_only_trains_the_two_layers_after_the_first_token(family):
    counts = counts_of(skeleton(family, HeadOnly(model="any")))
    assert (counts.trainable, counts.head, counts.adapter) == (592_899, 592_899, None)


def test_head_only_runs_the_body_once_a_row_however_many_epochs(rig, monkeypatch):
    trial, rows = rig(method="head_only", epochs=5), []

    def counted(self, batch, honest=Encoder.pooled):
        rows.append(batch.shape.rows)
        return honest(self, batch)

    monkeypatch.setattr(Encoder, "pooled", counted)
    trial.fit()
    assert sum(rows) == 3 + 65 + 65  # the self-check, train and validation
    times = trial.context.clock.times()
    assert times.prepare_s > times.carried_s
    assert trial.context.details.step_flops is None


def test_head_only_has_dropout_in_the_head_alone_on_stock_too(rig):
    stock = rig("stock", method="head_only", dropout=True)
    assert not torch.equal(stock.logits(range(8)), stock.logits(range(8)))
    stock.model.dropout.p = 0.0
    assert torch.equal(stock.logits(range(8)), stock.logits(range(8)))


@pytest.mark.parametrize(
    ("option", "named"), [("dora", "DoRA"), ("gradient_checkpointing", "gradient checkpointing")]
)
def test_an_option_that_packed_lacks_trains_on_stock_and_says_so(rig, option, named):
    trial = rig("stock", method="lora", epochs=1, **{option: True})
    trial.settings = trial.settings.model_copy(update={"engine": "packed"})
    model, details = trial.fit().engine.model, trial.context.details
    assert details.engine == "stock"
    assert details.engine_note == f"Trained on stock, because packed does not cover {named}."
    assert any("magnitude" in name for name in model.state_dict()) == (option == "dora")


@pytest.mark.parametrize("settings", [{"method": "full", "head": "dense"}, {"method": "lora"}])
def test_checkpointing_computes_each_layer_twice_and_changes_no_weight(rig, decoder, settings):
    def train(**more):
        trial, calls = rig("stock", folder=decoder, epochs=1, **settings, **more), []
        [block, _] = (m for m in trial.model.modules() if hasattr(m, "self_attn"))
        block.self_attn.register_forward_pre_hook(lambda layer, _: calls.append(layer.training))
        trial.train()
        return trial.weights(), sum(calls)

    (plain, once), (checkpointed, twice) = train(), train(gradient_checkpointing=True)
    assert (once, twice) == (5, 10)
    assert_close(checkpointed, plain, atol=1e-7, rtol=0)
