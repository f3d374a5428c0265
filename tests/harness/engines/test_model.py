import pytest
import torch
from transformers import AutoModel, AutoTokenizer, RobertaConfig, RobertaForSequenceClassification

from harness.engines.model import adapt, build_model, count_parameters, load_config, load_tokenizer
from harness.methods.transformer import Full, Lora


@pytest.mark.parametrize(
    ("rank", "trainable"),
    [(None, 124_647_939), (4, 740_355), (8, 887_811), (16, 1_182_723), (32, 1_772_547)],
)
def test_roberta_bases_parameters(rank, trainable):
    config = RobertaConfig(
        vocab_size=50265, max_position_embeddings=514, type_vocab_size=1, num_labels=3
    )
    with torch.device("meta"):
        model = RobertaForSequenceClassification(config)
        model = adapt(model, Lora(model="any", rank=rank) if rank else Full(model="any"))
    optimizer = torch.optim.AdamW(p for p in model.parameters() if p.requires_grad)
    counts = count_parameters(model, optimizer)
    assert (counts.trainable, counts.head) == (trainable, 592_899)
    assert counts.adapter == (trainable - counts.head if rank else None)
    assert counts.total == 124_647_939 + (counts.adapter or 0)


def test_padding_is_on_the_right_whatever_the_tokenizer_says(tiny_model, tmp_path):
    AutoTokenizer.from_pretrained(tiny_model(), padding_side="left").save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path).padding_side == "left"
    assert load_tokenizer(tmp_path)(["the", "the the"], padding=True)["attention_mask"][0][0] == 1


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_an_fp16_checkpoint_trains_in_fp32_with_the_heads_dropout(tiny_model, tmp_path, family):
    AutoModel.from_pretrained(tiny_model(family)).half().save_pretrained(tmp_path)
    settings = Full(model=str(tmp_path), head_dropout=0.37)
    config = load_config(tmp_path, settings, ["a", "b"], load_tokenizer(tiny_model(family)))
    model = build_model(tmp_path, settings, config)
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}
    assert [getattr(module, "p", 0) for module in model.modules()].count(0.37) == 1
