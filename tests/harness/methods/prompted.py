"""Tiny random language models, and zero_shot on them in this process."""

import pandas as pd
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    PreTrainedTokenizerFast,
)

from harness.data.examples import Examples
from harness.methods import METHODS
from tests.harness.methods.fitting import context_for
from tests.sample import POSTS

CHAT = (
    "{% for m in messages %}<|start|>{{ m.role }} {{ strftime_now('%d %b %Y') }}\n"
    "{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "pad_token_id": 0}
LLAMA = {"intermediate_size": 64, "num_key_value_heads": 1, "initializer_range": 0.2}
FAMILIES = {
    "llama": LLAMA,
    "gemma3_text": LLAMA | {"head_dim": 16, "sliding_window": 12},
    "gpt2": {"initializer_range": 0.2, "n_positions": 256},
    "t5": {"d_kv": 16, "d_ff": 64, "num_decoder_layers": 2, "decoder_start_token_id": 0},
}
TEXTS = ["", "{labels} {0} {", " ".join(POSTS["text"][:20]), *POSTS["text"][:20]]


def save_language_model(folder, family):
    """Its vocabulary is so small that most words take several tokens. Two of the four chat."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<|end|>", "<|start|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(POSTS["text"][:200], trainer)
    chat = CHAT if family in ("llama", "gemma3_text") else None
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|end|>")
    tokenizer.chat_template = chat
    tokenizer.save_pretrained(folder)
    config = AutoConfig.for_model(family, vocab_size=400, **SIZES, **FAMILIES[family])
    torch.manual_seed(0)
    auto = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    auto.from_config(config).save_pretrained(folder)
    return folder


def prompted(model, labels, folder, rows=None, device="cpu", **settings):
    """What `fit` gives, after the checks and the download that a run does first."""
    rows = rows or Examples.unlabelled(TEXTS[:1])
    method = METHODS["zero_shot"](model=str(model), **{"precision": "fp32"} | settings)
    columns = {"text": rows.texts, "label": 0, "id": 0, "position": 0, "split": "validation"}
    pairs = {} if rows.pairs is None else {"pair": rows.pairs}
    pd.DataFrame(columns | pairs).to_parquet(folder / "rows.parquet")
    context = context_for(method, labels, folder, device=device)
    method.stage(context.task, context.inspection)
    return method.fit(rows, rows, context)
