"""Check a transformer config and fetch what its trials share, before any of them starts."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from harness.data.examples import Examples
from harness.engines.find import find_model
from harness.engines.model import adapt, build_model, load_config, load_tokenizer
from harness.engines.tokens import tokenize
from harness.errors import InputError
from harness.measure.device import resolve_precision
from harness.methods.base import Inspection, Task
from harness.methods.transformer import FineTuning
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
            _check_tokenizer(settings, tokenizer, skeleton)
            skeleton = adapt(skeleton, settings)
    size = 4 * sum(tensor.numel() for tensor in skeleton.parameters() if tensor.requires_grad)
    return Inspection(
        inputs={
            "model": found.revision,
            "precision": resolve_precision(settings.precision, task.hardware.device),
        },
        locations={"model": found.folder},
        steps=settings.epochs * math.ceil(task.rows["train"] / settings.batch_size),
        model_bytes=size,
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


def _check_tokenizer(settings: FineTuning, tokenizer: Any, model: Any) -> None:
    # Without its files a tokenizer still loads, and turns every word into "unknown".
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{settings.model} has no tokenizer files. Save its tokenizer there too.")
    longest = min(tokenizer.model_max_length, _positions(model))
    shortest = tokenizer.num_special_tokens_to_add(pair=True) + 2
    if not shortest <= settings.max_length <= longest:
        raise InputError(
            f"max_length is {settings.max_length}, and {settings.model} takes from {shortest} to "
            f"{longest} tokens. Set max_length within that range."
        )


def _positions(model: Any) -> float:
    embeddings = getattr(model.base_model, "embeddings", None)
    skipped = getattr(embeddings, "padding_idx", -1) + 1
    return (getattr(model.config, "max_position_embeddings", None) or math.inf) - skipped


@contextmanager
def _as_input_error(model: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the libraries raise many kinds for one damaged file
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        raise InputError(
            f"Cannot load '{model}' as a text classifier: {cause}. "
            "Choose a model that transformers loads with AutoModelForSequenceClassification."
        ) from None
