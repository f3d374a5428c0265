"""Check, fetch and load a language model, and let it choose among the labels."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from harness.data.examples import Examples
from harness.engines.find import find_model
from harness.engines.folder import (
    as_input_error,
    check_vocabulary,
    from_weights,
    read_config,
    read_weights,
)
from harness.engines.heads import is_decoder
from harness.engines.model import load_tokenizer
from harness.engines.prompting.answers import Answers
from harness.engines.prompting.prompts import Prompts
from harness.engines.prompting.scoring import cache_argument, log_odds
from harness.errors import InputError
from harness.measure.device import DTYPES, resolve_precision
from harness.methods.base import Inspection, Prediction, Task
from harness.methods.context import Context
from harness.methods.saved import describe, reading
from harness.methods.zero_shot import ZeroShot
from harness.store.records import Parameters

_FILES = ["model*.safetensors", "*.json", "*.jinja", "*.model", "*.txt"]
_ATTENTION = {"full_attention", "sliding_attention", "chunked_attention"}


@dataclass(frozen=True)
class Question:
    """What a model is asked, and what counts as its answer."""

    prompts: Prompts
    answers: Answers


@dataclass
class Prompted:
    settings: ZeroShot
    labels: list[str]
    revision: str
    pairs: bool
    question: Question
    model: Any
    leaning: np.ndarray
    """What each label's probability is divided by."""
    context: Context | None = None

    def predict(self, examples: Examples) -> Prediction:
        if not len(examples):
            return Prediction.of(np.zeros((0, len(self.labels))))
        return self.choose(self.probabilities(examples, "test"))

    def probabilities(self, examples: Examples, split: str) -> np.ndarray:
        prompts, cut = self.question.prompts.of(examples)
        if self.context:
            self.context.details.truncated_share[split] = float(np.mean(cut))
        answers = self.question.answers
        odds = log_odds(self.model, prompts, answers.tokens, self.settings.batch_size)
        return answers.probabilities(odds)

    def choose(self, probabilities: np.ndarray) -> Prediction:
        scores = probabilities / self.leaning
        return Prediction.of(scores / scores.sum(1, keepdims=True))

    def save(self, folder: Path) -> None:
        more = {"revision": self.revision, "pairs": self.pairs, "leaning": self.leaning.tolist()}
        describe(folder, self.settings, self.labels, **more)


def inspect(settings: ZeroShot, task: Task) -> Inspection:
    found = find_model(settings.model)
    pairs = Examples.read(task.rows_file, "validation").pairs is not None
    with _as_input_error(settings):
        _question(settings, found.source, task.labels, pairs)
    precision = resolve_precision(settings.precision, task.hardware.device)
    return Inspection(
        inputs={"model": found.revision, "precision": precision}, locations={"model": found.folder}
    )


def stage(settings: ZeroShot, inspection: Inspection) -> None:
    """Loading it once shows that the weights are whole."""
    with _as_input_error(settings):
        folder = _fetch(settings.model, inspection.inputs["model"])
        _build(folder, inspection.inputs["precision"], "cpu")


def fit(settings: ZeroShot, validation: Examples, context: Context) -> Prompted:
    """No label is read. As for every method, the pass over validation counts as fitting."""
    details, labels, inputs = context.details, context.task.labels, context.inspection.inputs
    folder, pairs = context.inspection.locations["model"], validation.pairs is not None
    with context.clock.phase("load"):
        question = _question(settings, folder, labels, pairs)
        model = _build(folder, inputs["precision"], context.task.hardware.device)
    details.precision = inputs["precision"]
    details.parameters = Parameters(trainable=0, total=model.num_parameters())
    even = np.ones(len(labels))
    prompted = Prompted(settings, labels, inputs["model"], pairs, question, model, even, context)
    with context.clock.phase("validation"):
        probabilities = prompted.probabilities(validation, "validation")
        if settings.calibrate:
            prompted.leaning = probabilities.mean(0)
        context.best_validation = prompted.choose(probabilities)
    return prompted


def load(settings: ZeroShot, folder: Path, labels: list[str], device: str) -> Prompted:
    with reading(folder, labels) as description:
        revision, pairs = description["revision"], bool(description["pairs"])
        if not re.fullmatch("[0-9a-f]{16}|[0-9a-f]{40}", revision):
            raise ValueError("it names no revision of its model")
        leaning = np.array(description["leaning"], dtype=float).reshape(len(labels))
        if not (leaning > 0).all():
            raise ValueError("its calibration is not above 0")
    try:
        precision = resolve_precision(settings.precision, device)
    except InputError:  # it ran on another device
        precision = resolve_precision("auto", device)
    with _as_input_error(settings):
        source = _fetch(settings.model, revision)
        question = _question(settings, source, labels, pairs)
        model = _build(source, precision, device)
    return Prompted(settings, labels, revision, pairs, question, model, leaning)


def _fetch(name: str, revision: str) -> Path:
    """The model's folder as it was at `revision`."""
    found = find_model(name)
    if Path(name).is_dir():
        if found.revision != revision:
            raise InputError(
                f"The files in {name} have changed since this config ran. "
                "Put the model back, or run the config again."
            )
        return found.folder
    if found.source != name:  # the hub cannot be reached, and its cache has a folder a commit
        return found.folder.with_name(revision)
    return Path(
        snapshot_download(name, revision=revision, allow_patterns=_FILES, ignore_patterns="*/*")
    )


def _question(settings: ZeroShot, source: str | Path, labels: list[str], pairs: bool) -> Question:
    config, tokenizer = read_config(source), load_tokenizer(source)
    check_vocabulary(tokenizer, source)
    if not (config.is_encoder_decoder or is_decoder(config)):
        raise InputError(
            f"{settings.model} writes no text, so it cannot answer a prompt. Set model to an "
            "instruction-tuned one, such as HuggingFaceTB/SmolLM2-135M-Instruct."
        )
    text_config = config.get_text_config()
    kinds = set(getattr(text_config, "layer_types", None) or ())
    model_class = _auto_class(config)._model_mapping[type(config)]
    if kinds - _ATTENTION or not cache_argument(model_class):
        raise InputError(f"{settings.model} has recurrent layers. Choose one with attention alone.")
    tokenizer.truncation_side = "right"
    prompts = Prompts(settings, tokenizer, labels, pairs)
    tokens_of = prompts.alone if config.is_encoder_decoder else prompts.continuation
    answers = Answers(prompts.words, tokens_of, tokenizer.unk_token_id)
    # In the prompt, a text can take a token more at each end than it does alone.
    fixed = len(prompts.encode([prompts.written("", "")])[0]) + max(map(len, answers.tokens)) + 4
    positions = getattr(text_config, "max_position_embeddings", None)
    if positions and fixed + settings.max_length > positions:
        raise InputError(
            f"{settings.model} reads {positions:,} tokens, and the prompt and its answer take "
            f"{fixed:,} beside max_length = {settings.max_length:,}. Lower max_length, or "
            "shorten the prompt."
        )
    return Question(prompts, answers)


def _auto_class(config: Any) -> Any:
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


def _build(folder: Path, precision: str, device: str) -> Any:
    config, weights = read_config(folder), read_weights(folder)
    model, loading = from_weights(
        _auto_class(config), config, weights, dtype=DTYPES[precision], output_loading_info=True
    )
    if missing := sorted(loading["missing_keys"]):
        raise InputError(
            f"The weights in {folder} lack {missing[0]}, so the model would answer at random. "
            "Choose a language model that was saved with its output layer."
        )
    return model.to(device).eval()


def _as_input_error(settings: ZeroShot) -> AbstractContextManager:
    return as_input_error(
        f"'{settings.model}' as a language model",
        "Choose one that transformers loads with AutoModelForCausalLM or AutoModelForSeq2SeqLM.",
    )
