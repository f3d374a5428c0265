"""Check a transformer config and fetch what its trials share, before any of them starts."""

import math
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification

from harness.data.examples import Examples
from harness.engines.find import find_model
from harness.engines.folder import as_input_error
from harness.engines.model import adapt, build_model, check_tokenizer, load_config, load_tokenizer
from harness.engines.tokens import tokenize
from harness.errors import InputError
from harness.measure.device import resolve_precision
from harness.methods.base import Inspection, Task
from harness.methods.transformer import FineTuning, Lora
from harness.store.folder import digest

_tokenizer = cache(load_tokenizer)
_fetched: set[str] = set()


def inspect(settings: FineTuning, task: Task) -> Inspection:
    found = find_model(settings.model)
    with _as_input_error(settings.model):
        tokenizer = _tokenizer(found.source)
        config = load_config(found.folder, settings, task.labels, tokenizer)
        with torch.device("meta"):
            skeleton = AutoModelForSequenceClassification.from_config(config)
            check_tokenizer(tokenizer, skeleton, settings.model, settings.max_length)
            if settings.recomputes_layers and not skeleton.supports_gradient_checkpointing:
                raise InputError(f"{settings.model} has no gradient_checkpointing. Remove it.")
            skeleton = adapt(skeleton, settings)
    size = 4 * sum(tensor.numel() for tensor in skeleton.parameters() if tensor.requires_grad)
    return Inspection(
        inputs={
            "model": found.revision,
            "precision": resolve_precision(settings.precision, task.hardware.device),
        },
        locations={"model": found.folder},
        steps=settings.epochs * math.ceil(task.rows["train"] / settings.rows_per_step),
        model_bytes=size if isinstance(settings, Lora) else 4 * skeleton.num_parameters(),
        # The best epoch, and a new checkpoint beside the old: each has weights, moments and best.
        passing_bytes=size * (1 + 4 * min(settings.epochs - 1, 2)),
    )


def stage(settings: FineTuning, task: Task, inspection: Inspection) -> None:
    found = find_model(settings.model)
    tokenizer = _tokenizer(found.source)
    if settings.model not in _fetched:
        # Loading it once downloads the weights and shows that they are whole.
        with _as_input_error(settings.model):
            config = load_config(found.folder, settings, task.labels, tokenizer)
            build_model(found.source, settings, config)
        _fetched.add(settings.model)
    for split in ("train", "validation"):
        if not (path := tokens_file(settings, task, split)).exists():
            tokenize(tokenizer, Examples.read(task.rows_file, split), settings).save(path)


def tokens_file(settings: FineTuning, task: Task, split: str) -> Path:
    return (
        task.cache / f"{digest([settings.model, settings.clean, settings.max_length, split])}.npz"
    )


def _as_input_error(model: str) -> AbstractContextManager:
    return as_input_error(
        f"'{model}' as a text classifier",
        "Choose a model that transformers loads with AutoModelForSequenceClassification.",
    )
