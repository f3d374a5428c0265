"""Build and count the model that both engines train."""

import math
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftModel
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from harness.engines.adapters import add_adapters
from harness.engines.folder import (
    check_tokenizer_class,
    check_vocabulary,
    from_weights,
    read_config,
)
from harness.engines.heads import DenseClassifier, is_decoder
from harness.errors import InputError
from harness.methods.transformer import FineTuning, HeadOnly, Lora
from harness.store.records import Parameters

# A new head on a pretrained body is the point here, and no cause for a warning.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

HEAD_DROPOUTS = ("seq_classif_dropout", "classifier_dropout", "classifier_dropout_prob")


def load_tokenizer(source: str | Path) -> Any:
    check_tokenizer_class(source)
    # Padding on the left would move every position, and put padding where the head reads.
    tokenizer = AutoTokenizer.from_pretrained(source, padding_side="right", trust_remote_code=False)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def check_tokenizer(tokenizer: Any, model: Any, name: str, max_length: int) -> None:
    check_vocabulary(tokenizer, name)
    longest = min(tokenizer.model_max_length, _positions(model))
    shortest = tokenizer.num_special_tokens_to_add(pair=True) + 2
    if not shortest <= max_length <= longest:
        raise InputError(
            f"max_length is {max_length}, and {name} takes from {shortest} to "
            f"{longest} tokens. Set max_length within that range."
        )


def load_config(source: str | Path, settings: FineTuning, labels: list[str], tokenizer: Any) -> Any:
    config = read_config(source)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    # A decoder's head reads the last token that is not this one, whatever the attention mask says.
    if getattr(config, "pad_token_id", None) is None or is_decoder(config):
        config.pad_token_id = tokenizer.pad_token_id
    if is_decoder(config):
        config.use_cache = False
    if settings.head == "own" and settings.head_dropout is not None:
        name = next((name for name in HEAD_DROPOUTS if hasattr(config, name)), None)
        if name is None:
            raise InputError(f"The head of {settings.model} has no dropout. Remove head_dropout.")
        setattr(config, name, settings.head_dropout)
    return config


def build_model(
    source: str | Path | dict[str, Tensor], settings: FineTuning, config: Any, trained: bool = False
) -> Any:
    """From a name, a folder or the weights themselves. A `trained` model has its head too."""
    options = {
        "dtype": torch.float32,  # whatever the checkpoint holds: AdamW on fp16 soon reaches NaN
        "ignore_mismatched_sizes": True,
        "output_loading_info": True,
    }
    if isinstance(source, dict):
        model, loading = from_weights(AutoModelForSequenceClassification, config, source, **options)
    else:
        model, loading = AutoModelForSequenceClassification.from_pretrained(
            source, config=config, trust_remote_code=False, use_kernels=False, **options
        )
    fresh = [*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])]
    body = [name for name in fresh if name.startswith(f"{model.base_model_prefix}.")]
    if lacking := sorted(fresh if trained else (name for name in body if ".pooler." not in name)):
        raise InputError(
            f"The weights of {settings.model} do not fit its config.json: {lacking[0]} and "
            f"{len(lacking) - 1} more are missing or have another shape. Save the model again."
        )
    return adapt(model, settings, fresh_pooler=bool(body))


def adapt(model: Any, settings: FineTuning, fresh_pooler: bool = False) -> Any:
    """Leave trainable what the method trains, which includes all that starts at random."""
    if settings.head == "dense":
        if model.config.is_encoder_decoder:
            raise InputError(f"{settings.model} is an encoder-decoder. Remove head = 'dense'.")
        model, fresh_pooler = DenseClassifier(model.base_model, settings.head_dropout), False
    if isinstance(settings, Lora):
        return add_adapters(model, settings, _head_names(model) + ["pooler"] * fresh_pooler)
    if isinstance(settings, HeadOnly):
        _freeze_body(model.base_model)
    return model


def unwrap(model: Any) -> Any:
    """The transformers model, with any adapters in place."""
    return model.get_base_model() if isinstance(model, PeftModel) else model


def count_parameters(model: Any, optimizer: torch.optim.Optimizer) -> Parameters:
    held = {id(tensor) for group in optimizer.param_groups for tensor in group["params"]}
    network = unwrap(model)
    named = dict(network.named_parameters())
    trained = {name: tensor.numel() for name, tensor in named.items() if id(tensor) in held}
    heads = _head_names(network)
    trains_body = network.get_input_embeddings().weight.requires_grad
    return Parameters(
        trainable=sum(trained.values()),
        adapter=sum(n for name, n in trained.items() if ".lora_" in name) or None,
        head=sum(
            n
            for name, n in trained.items()
            if name.split(".")[0] in heads
            or ".modules_to_save." in name
            or (".pooler." in name and ".lora_" not in name and not trains_body)
        ),
        # peft keeps an unused original beside each module that it trains a copy of.
        total=sum(t.numel() for name, t in named.items() if ".original_module." not in name),
    )


def _positions(model: Any) -> float:
    embeddings = getattr(model.base_model, "embeddings", None)
    skipped = getattr(embeddings, "padding_idx", -1) + 1
    return (getattr(model.config, "max_position_embeddings", None) or math.inf) - skipped


def _head_names(model: Any) -> list[str]:
    return [
        name
        for name, child in model.named_children()
        if child is not model.base_model and any(True for _ in child.parameters())
    ]


def _freeze_body(body: Any) -> None:
    """It runs without dropout. BERT's pooler is the first layer of its head, and so is trained."""
    for name, parameter in body.named_parameters():
        parameter.requires_grad = name.startswith("pooler.")
    body.register_forward_pre_hook(_without_dropout)


def _without_dropout(body: Any, _: Any) -> None:
    body.eval()
