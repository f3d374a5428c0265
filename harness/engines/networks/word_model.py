"""Check, train, save and load a word model."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from harness.data.examples import Examples
from harness.engines.networks.layout import Layout
from harness.engines.networks.learner import device_of, train_network
from harness.engines.networks.network import WEIGHTS_FILE, Inputs, check_pairs
from harness.engines.networks.texts import Words, numbers_of
from harness.engines.networks.vectors import width_of
from harness.engines.networks.vocabulary import file_vectors, initial_table
from harness.engines.networks.word_networks import NETWORKS, Table, WordNetwork
from harness.errors import InputError
from harness.methods import saved
from harness.methods.base import Inspection, Prediction, Task
from harness.methods.context import Context
from harness.methods.words import WordModel
from harness.store.folder import file_digest
from harness.store.records import Details


@dataclass(frozen=True)
class WordClassifier:
    settings: WordModel
    labels: list[str]
    vocabulary: dict[str, int]
    network: WordNetwork
    details: Details

    def inputs(self, words: Words, labels: np.ndarray, split: str) -> Inputs:
        self.details.truncated_share[split] = float(words.cut.mean())
        numbered, device = words.numbered(self.vocabulary), self.network.device
        return Inputs(
            numbered.lengths.sum(0), labels, lambda rows: Layout(*numbered.take(rows), device)
        )

    def predict(self, examples: Examples) -> Prediction:
        check_pairs(examples, self.network.paired)
        if not len(examples):
            return Prediction.of(np.zeros((0, len(self.labels))))
        words = _words(self.settings, examples)
        return self.network.predict(self.inputs(words, examples.labels, "test"))

    def save(self, folder: Path) -> None:
        more = {"paired": self.network.paired, "vocabulary": list(self.vocabulary)}
        saved.describe(folder, self.settings, self.labels, **more)
        self.network.save(folder)


def inspect(settings: WordModel, inspection: Inspection) -> Inspection:
    if settings.vectors is None:
        return inspection
    path = Path(settings.vectors)
    if not path.exists():
        raise InputError(
            f"Cannot read the vectors in {path}: No such file. Give one with "
            "--set vectors=PATH, or nothing after the = to learn them from scratch."
        )
    width = width_of(path)
    if settings.dimensions not in (None, width):
        raise InputError(
            f"dimensions is {settings.dimensions}, and the vectors in {path} have {width}. "
            "Remove dimensions."
        )
    content = _digest(path, path.stat().st_mtime_ns, path.stat().st_size)
    return inspection.model_copy(update={"inputs": {"vectors": content}})


def stage(settings: WordModel, task: Task, inspection: Inspection) -> None:
    if settings.vectors is not None:
        words = _words(settings, Examples.read(task.rows_file, "train"))
        file_vectors(settings, words.commonest(settings.vocabulary), task, inspection)


def fit(
    settings: WordModel, train: Examples, validation: Examples, context: Context
) -> WordClassifier:
    clock, labels = context.clock, context.task.labels
    with clock.phase("prepare"):
        words = _words(settings, train)
        commonest = words.commonest(settings.vocabulary)
    with clock.phase("load"):
        vectors = file_vectors(settings, commonest, context.task, context.inspection)
        torch.manual_seed(context.seed)
        vocabulary, table = initial_table(settings, commonest, vectors)
        network = NETWORKS[type(settings)](settings, table, len(labels), train.pairs is not None)
        network.to(device_of(context))
    with clock.phase("prepare"):
        model = WordClassifier(settings, labels, numbers_of(vocabulary), network, context.details)
        inputs = model.inputs(words, train.labels, "train")
        held_out = model.inputs(_words(settings, validation), validation.labels, "validation")
    del words, vectors
    context.details.precision = "fp32"
    train_network(network, settings, inputs, held_out, context)
    return model


def load(settings: WordModel, folder: Path, labels: list[str], device: str) -> WordClassifier:
    with saved.reading(folder, labels) as description:
        weights = load_file(folder / WEIGHTS_FILE)
        table = Table(weights["table.trained.weight"], weights["table.fixed.weight"])
        vocabulary = numbers_of(description["vocabulary"])
        words = table.trained.num_embeddings + table.fixed.num_embeddings
        if not len(vocabulary) == len(description["vocabulary"]) == words:
            raise ValueError("its vocabulary does not fit its weights")
        arguments = settings, table, len(labels), description["paired"]
        network = NETWORKS[type(settings)].restore(weights, device, *arguments)
    return WordClassifier(settings, labels, vocabulary, network, Details())


def _words(settings: WordModel, examples: Examples) -> Words:
    return Words.of(examples, settings.clean, settings.max_length)


@lru_cache
def _digest(path: Path, *version: int) -> str:
    """Once for all configs, because a file can have gigabytes."""
    return file_digest(path)
