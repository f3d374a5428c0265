"""Which words a word model knows, and the vectors that they start from."""

from pathlib import Path

import numpy as np
import torch

from harness.engines.networks.shared import shared
from harness.engines.networks.texts import UNKNOWN
from harness.engines.networks.vectors import read_vectors
from harness.engines.networks.word_networks import Table
from harness.errors import InputError
from harness.methods.base import Inspection, Task
from harness.methods.words import WordModel


def file_vectors(
    settings: WordModel, commonest: list[str], task: Task, inspection: Inspection
) -> dict[str, np.ndarray]:
    """Those of the training words, and of as many others as the vocabulary has room for."""
    if (file := settings.vectors) is None:
        return {}
    spare = settings.vocabulary - len(commonest)

    def read() -> dict[str, np.ndarray]:
        vectors = read_vectors(Path(file), set(commonest), spare)
        if vectors.keys().isdisjoint(commonest):
            raise InputError(
                f"{file} has no word of the training texts. Give vectors for their language, "
                "or remove vectors to learn them from scratch."
            )
        # As one string, because NumPy would pad every word to the longest. No word has a line end.
        words = np.frombuffer("\n".join(vectors).encode(), np.uint8)
        return {"words": words, "vectors": np.stack(list(vectors.values()))}

    arrays = shared(task.cache, [inspection.inputs["vectors"], commonest, spare], read)
    return dict(zip(arrays["words"].tobytes().decode().split("\n"), arrays["vectors"], strict=True))


def initial_table(
    settings: WordModel, commonest: list[str], vectors: dict[str, np.ndarray]
) -> tuple[list[str], Table]:
    """The vocabulary and its vectors. A word of the file that train lacks has nothing to learn."""
    trained = [word for word in commonest if not (settings.freeze_vectors and word in vectors)]
    vocabulary = list(dict.fromkeys([UNKNOWN, *trained, *vectors]))
    width = next(map(len, vectors.values()), settings.dimensions or settings.scratch_dimensions)
    table = (torch.randn(len(vocabulary), width) * settings.new_word_sd).numpy()
    table[0] = 0
    for number, word in enumerate(vocabulary):
        if word in vectors:
            table[number] = vectors[word]
    return vocabulary, Table(*map(torch.tensor, np.split(table, [1 + len(trained)])))
