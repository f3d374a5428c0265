"""A model with random weights, for self-tests that need no network."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

SPECIAL = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def save_tiny_model(
    folder: str | Path, texts: Iterable[str], family: str = "bert", **settings: Any
) -> None:
    """An encoder without a head, and a tokenizer that knows the commonest words of `texts`."""
    words = Counter(word for text in texts for word in re.findall(r"\w+", text.lower()))
    vocabulary = [*SPECIAL.values(), *(word for word, _ in words.most_common(2000))]
    backend = Tokenizer(models.WordLevel({w: i for i, w in enumerate(vocabulary)}, "<unk>"))
    backend.normalizer = normalizers.Lowercase()
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> $B:1 </s>:1",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    types = ["token_type_ids"] if family in ("bert", "electra") else []
    PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_input_names=["input_ids", *types, "attention_mask"],
        **SPECIAL,
    ).save_pretrained(folder)

    inner = {"hidden_dim" if family == "distilbert" else "intermediate_size": 64}
    sizes = TINY | inner | {"vocab_size": len(vocabulary)} | settings
    config = AutoConfig.for_model(family, pad_token_id=1, **sizes)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
