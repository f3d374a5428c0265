"""Check, train, save and load a head on a frozen sentence encoder."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from harness.data.examples import Examples
from harness.engines.find import find_model
from harness.engines.folder import as_input_error, read_config
from harness.engines.model import check_tokenizer, load_tokenizer
from harness.engines.networks.encoder import Encoder, body_class, load_body
from harness.engines.networks.heads import Head
from harness.engines.networks.learner import device_of, train_network
from harness.engines.networks.network import WEIGHTS_FILE, Inputs, check_pairs
from harness.engines.networks.pooling import Pooling, fetcher, unsupported
from harness.engines.networks.shared import Arrays, shared
from harness.errors import InputError
from harness.measure.device import DTYPES, resolve_precision
from harness.methods import saved
from harness.methods.base import Inspection, Prediction, Task
from harness.methods.context import Context
from harness.methods.embedding import Embedding
from harness.store.folder import digest, file_digest
from harness.store.records import Details

ENCODER_FOLDER = "encoder"


@dataclass(frozen=True)
class SentenceClassifier:
    settings: Embedding
    labels: list[str]
    paired: bool
    encoder: Encoder
    head: Head
    details: Details

    def predict(self, examples: Examples) -> Prediction:
        check_pairs(examples, self.paired)
        if not len(examples):
            return Prediction.of(np.zeros((0, len(self.labels))))
        vectors, self.details.truncated_share["test"] = self.encoder.embed(examples)
        return self.head.predict(_inputs(vectors, examples))

    def save(self, folder: Path) -> None:
        self.head.save(folder)
        self.encoder.save(copy := folder / ENCODER_FOLDER)
        files = sorted(file.relative_to(copy).as_posix() for file in copy.rglob("*.json"))
        saved.describe(folder, self.settings, self.labels, paired=self.paired, encoder_files=files)


def inspect(settings: Embedding, task: Task, inspection: Inspection) -> Inspection:
    found = find_model(settings.model)
    precision = resolve_precision(settings.precision, task.hardware.device)
    with _as_input_error(settings.model):
        config = read_config(found.folder)
        with torch.device("meta"):
            skeleton = body_class(config).from_config(config, trust_remote_code=False)
        if hasattr(skeleton, "decoder"):
            raise ValueError("it is an encoder-decoder")
        check_tokenizer(_tokenizer(found.source), skeleton, settings.model, settings.max_length)
        pooling = Pooling(found.folder, settings.pooling, fetcher(settings.model, found))
        if pooling.skips_prompt and (settings.prefix or pooling.prompt):
            raise unsupported(found.folder, "a pooling that leaves out the prompt")
    modules = {name: file_digest(found.folder / name) for name in pooling.files}
    found_out = {
        "inputs": {"model": found.revision, "modules": digest(modules), "precision": precision},
        "locations": {"model": found.folder},
        "model_bytes": DTYPES[precision].itemsize * skeleton.num_parameters(),
    }
    return inspection.model_copy(update=found_out)


def stage(settings: Embedding) -> None:
    _download(settings.model)


def fit(
    settings: Embedding, train: Examples, validation: Examples, context: Context
) -> SentenceClassifier:
    details, labels, device = context.details, context.task.labels, device_of(context)
    details.precision = precision = context.inspection.inputs["precision"]
    with context.clock.phase("load"):
        source = context.inspection.locations["model"]
        encoder = Encoder(settings, source, load_body(source, precision), device)
    vectors = _embed(encoder, settings, train, "train", context).to(device)
    held_out = _embed(encoder, settings, validation, "validation", context).to(device)
    with context.clock.phase("prepare"):
        torch.manual_seed(context.seed)
        head = Head(settings, vectors.shape[1], len(labels)).to(device)
        head.standardize(vectors)
    train_network(head, settings, _inputs(vectors, train), _inputs(held_out, validation), context)
    assert details.parameters
    details.parameters.head = details.parameters.trainable
    details.parameters.total += encoder.count_parameters()
    return SentenceClassifier(settings, labels, train.pairs is not None, encoder, head, details)


def load(settings: Embedding, folder: Path, labels: list[str], device: str) -> SentenceClassifier:
    try:
        precision = resolve_precision(settings.precision, device)
    except InputError:  # this device lacks the precision of the one that trained it
        precision = "fp32"
    with saved.reading(folder, labels) as description:
        weights = load_file(folder / WEIGHTS_FILE)
        head = Head.restore(weights, device, settings, len(weights["centre"]), len(labels))
        source = (folder / ENCODER_FOLDER).resolve(strict=True)
        for name in description["encoder_files"]:
            (source / name).stat()  # without one, pooling or tokens would fall back to defaults
        encoder = Encoder(settings, source, load_body(source, precision, saved=True), device)
        return SentenceClassifier(settings, labels, description["paired"], encoder, head, Details())


def _embed(
    encoder: Encoder, settings: Embedding, examples: Examples, split: str, context: Context
) -> torch.Tensor:
    """Trials on a CPU share the vectors, and each is charged the time that they took.

    On a GPU each trial embeds for itself, because only then does its energy include that.
    """
    clock, earlier = context.clock, len(context.clock.windows)

    def embed() -> Arrays:
        with clock.phase("prepare"):
            vectors, cut = encoder.embed(examples)
        return {"vectors": vectors.cpu().numpy(), "cut": cut, "seconds": clock.last("prepare")}

    shaping = settings.model_dump(include={"clean", "max_length", "pooling", "prefix"})
    key = [context.inspection.inputs, shaping, examples.texts, examples.pairs]
    on_cpu = context.task.hardware.device == "cpu"
    arrays = shared(context.task.cache, key, embed) if on_cpu else embed()
    if len(clock.windows) == earlier:
        clock.carried["prepare"] = clock.carried.get("prepare", 0) + float(arrays["seconds"])
    context.details.truncated_share[split] = float(arrays["cut"])
    return torch.from_numpy(arrays["vectors"])


def _inputs(vectors: torch.Tensor, examples: Examples) -> Inputs:
    sizes = np.ones(len(vectors), int)
    return Inputs(sizes, examples.labels, lambda rows: vectors[torch.from_numpy(rows)])


_tokenizer = cache(load_tokenizer)


@cache
def _download(model: str) -> None:
    """Loading it once downloads the weights and shows that they are whole."""
    with _as_input_error(model):
        load_body(find_model(model).source, "fp32")


def _as_input_error(model: str) -> AbstractContextManager:
    return as_input_error(f"'{model}' as a sentence encoder", "Choose another model.")
