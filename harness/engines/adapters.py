"""Put LoRA's adapters on the layers that `targets` names."""

import re
from typing import Any

from peft import LoraConfig, get_peft_model
from torch.nn import Linear
from transformers.pytorch_utils import Conv1D

from harness.errors import InputError, suggest
from harness.methods.transformer import Lora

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


def add_adapters(model: Any, settings: Lora, trained_whole: list[str]) -> Any:
    config = LoraConfig(
        task_type="SEQ_CLS",
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.lora_dropout,
        use_rslora=settings.rslora,
        use_dora=settings.dora,
        target_modules=_targets(model, settings),
        modules_to_save=trained_whole,
    )
    return get_peft_model(model, config)


def _targets(model: Any, settings: Lora) -> list[str]:
    layers = [name for name, module in model.named_modules() if hasattr(module, "weight")]
    short_names = {name.rpartition(".")[2] for name in layers}
    if isinstance(settings.targets, list):
        for target in settings.targets:
            if not any(f".{name}".endswith(f".{target}") for name in layers):
                raise InputError(
                    f"{settings.model} has no layer '{target}'. {suggest(target, short_names)}"
                )
        return settings.targets
    if settings.targets == "query_value":
        found = next((pair for pair in QUERY_AND_VALUE if short_names >= set(pair)), [])
    else:
        found = _linear_layers_of_a_block(model)
        if settings.targets == "attention":
            found = [name for name in found if re.search("attention|attn", name, re.IGNORECASE)]
    if not found:
        raise InputError(
            f"Cannot tell which layers of {settings.model} '{settings.targets}' stands for. "
            f"Set targets to a list of some of: {', '.join(sorted(short_names))}."
        )
    return found


def _linear_layers_of_a_block(model: Any) -> list[str]:
    """Their names after the block's number. peft's "all-linear" would take poolers too."""
    names = (
        re.fullmatch(r".*\.\d+\.(.+)", f".{name}")
        for name, module in model.base_model.named_modules()
        if isinstance(module, Linear | Conv1D)
    )
    return sorted({name[1] for name in names if name})
