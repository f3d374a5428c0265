"""Build, count and save the model that both engines train."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from harness.engines.heads import DenseClassifier
from harness.errors import InputError, suggest
from harness.methods.transformer import FineTuning, Lora
from harness.store.records import Parameters

# How each architecture names attention's query and value, or the one layer that holds both.
QUERY_AND_VALUE = (
    ["query", "value"],
    ["q_lin", "v_lin"],
    ["q_proj", "v_proj"],
    ["query_proj", "value_proj"],
    ["q", "v"],
    ["Wqkv"],
    ["c_attn"],
    ["qkv_proj"],
    ["query_key_value"],
)
HEAD_DROPOUTS = ("seq_classif_dropout", "classifier_dropout", "classifier_dropout_prob")


def load_tokenizer(source: str | Path) -> Any:
    # Padding on the left would move every position, and put padding where the head reads.
    tokenizer = AutoTokenizer.from_pretrained(source, padding_side="right", trust_remote_code=False)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def load_config(source: str | Path, settings: FineTuning, labels: list[str], tokenizer: Any) -> Any:
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    if getattr(config, "pad_token_id", None) is None:
        config.pad_token_id = tokenizer.pad_token_id
    if settings.head == "own" and settings.head_dropout is not None:
        name = next((name for name in HEAD_DROPOUTS if hasattr(config, name)), None)
        if name is None:
            raise InputError(f"The head of {settings.model} has no dropout. Remove head_dropout.")
        setattr(config, name, settings.head_dropout)
    return config


def build_model(source: str | Path, settings: FineTuning, config: Any) -> Any:
    # fp32 whatever the checkpoint holds: AdamW on fp16 weights reaches NaN within steps.
    model, loading = AutoModelForSequenceClassification.from_pretrained(
        source,
        config=config,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
        trust_remote_code=False,
    )
    fresh = [*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])]
    body = [name for name in fresh if name.startswith(f"{model.base_model_prefix}.")]
    if lacking := sorted(name for name in body if ".pooler." not in name):
        raise InputError(
            f"The weights of {settings.model} do not fit its config.json: {lacking[0]} and "
            f"{len(lacking) - 1} more are missing or have another shape. Save the model again."
        )
    return adapt(model, settings, fresh_pooler=bool(body))


def adapt(model: Any, settings: FineTuning, fresh_pooler: bool = False) -> Any:
    """Add the head and LoRA's adapters. Whatever starts from random weights is trained too."""
    if settings.head == "dense":
        if model.config.is_encoder_decoder:
            raise InputError(f"{settings.model} is an encoder-decoder. Remove head = 'dense'.")
        model, fresh_pooler = DenseClassifier(model.base_model, settings.head_dropout), False
    if not isinstance(settings, Lora):
        return model
    config = LoraConfig(
        task_type="SEQ_CLS",
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.lora_dropout,
        target_modules=_targets(model, settings),
        modules_to_save=_head_names(model) + (["pooler"] if fresh_pooler else []),
    )
    return get_peft_model(model, config)


def unwrap(model: Any) -> Any:
    """The transformers model, with any adapters in place."""
    return model.get_base_model() if isinstance(model, PeftModel) else model


def count_parameters(model: Any, optimizer: torch.optim.Optimizer) -> Parameters:
    held = {id(tensor) for group in optimizer.param_groups for tensor in group["params"]}
    network = unwrap(model)
    named = dict(network.named_parameters())
    trained = {name: tensor.numel() for name, tensor in named.items() if id(tensor) in held}
    heads = _head_names(network)
    return Parameters(
        trainable=sum(trained.values()),
        adapter=sum(n for name, n in trained.items() if ".lora_" in name) or None,
        head=sum(
            n
            for name, n in trained.items()
            if name.split(".")[0] in heads or ".modules_to_save." in name
        ),
        # peft keeps an unused original beside each module that it trains a copy of.
        total=sum(t.numel() for name, t in named.items() if ".original_module." not in name),
    )


def save_model(model: Any, tokenizer: Any, folder: Path, name: str, revision: str | None) -> None:
    """`name` and `revision` are where an adapter's user finds its base model."""
    if isinstance(model, PeftModel):
        adapter = model.peft_config["default"]
        adapter.base_model_name_or_path, adapter.revision = name, revision
        model.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # peft's empty model card
        unwrap(model).config.save_pretrained(folder)
    else:
        model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _head_names(model: Any) -> list[str]:
    return [
        name
        for name, child in model.named_children()
        if child is not model.base_model and any(True for _ in child.parameters())
    ]


def _targets(model: Any, settings: Lora) -> list[str]:
    layers = [name for name, module in model.named_modules() if hasattr(module, "weight")]
    short_names = {name.rpartition(".")[2] for name in layers}
    if settings.targets is None:
        if found := next((pair for pair in QUERY_AND_VALUE if short_names >= set(pair)), None):
            return found
        raise InputError(
            f"Cannot tell which layers of {settings.model} are query and value. "
            f"Set targets to some of: {', '.join(sorted(short_names))}."
        )
    for target in settings.targets:
        if not any(f".{name}".endswith(f".{target}") for name in layers):
            raise InputError(
                f"{settings.model} has no layer '{target}'. {suggest(target, short_names)}"
            )
    return settings.targets
