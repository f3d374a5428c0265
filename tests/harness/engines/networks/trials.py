"""A network's trial in this process, without a run around it."""

from tempfile import mkdtemp

import numpy as np
import pandas as pd
from accelerate.state import AcceleratorState

from harness.measure.clock import Clock
from harness.methods import METHODS
from harness.methods.base import Task
from harness.methods.context import Context
from harness.store.records import Hardware
from harness.suite.schema import Study
from tests.harness.methods.fitting import labelled
from tests.sample import POSTS

LABELS = ["negative", "neutral", "positive"]
WORD_MODELS = ["bilstm", "text_cnn", "stacked_cnn"]
HEADS = ["linear", "cnn", "bilstm"]
KINDS = [*WORD_MODELS, *(f"embedding-{head}" for head in HEADS)]
ODD_TEXTS = ["", "the", "  ", "今日はいい天気", "यह अच्छा है", "so good " * 200, "<pad> 🙂"]


def posts(start, stop):
    rows = POSTS[start:stop]
    return labelled(rows["text"], [LABELS.index(label) for label in rows["label"]])


def odd_rows(pairs=False):
    """33 rows: in batches of 16 or 32, the last has one."""
    texts = ODD_TEXTS + POSTS["text"][: 33 - len(ODD_TEXTS)].tolist()
    return labelled(texts, np.arange(33) % 3, texts[::-1] if pairs else None)


def tweets(shared_data, split, count=None):
    def lines(kind):
        text = (shared_data / "tweeteval" / "sentiment" / f"{split}_{kind}.txt").read_text("utf-8")
        return text.rstrip("\n").split("\n")[:count]

    return labelled(lines("text"), list(map(int, lines("labels"))))


class Trial:
    def __init__(self, folder, method, train, validation=None, *, device="cpu", seed=7, **settings):
        AcceleratorState._reset_state(reset_partial_state=True)
        self.folder, self.train, self.validation = folder, train, validation or train
        self.settings = METHODS[method](**settings)
        numbers = {"label": train.labels, "id": train.ids, "position": train.positions}
        pairs = {"pair": train.pairs} if train.pairs else {}
        rows = pd.DataFrame({"split": "train", "text": train.texts, **pairs, **numbers})
        rows.to_parquet(folder / "rows.parquet")
        task = Task(
            rows_file=folder / "rows.parquet",
            labels=LABELS,
            rows={"train": len(train)},
            source_rows={},
            hardware=Hardware(device=device, name=device, threads=1),
            cache=folder,
        )
        inspection = self.settings.inspect(task)
        self.settings.stage(task, inspection)
        study, scratch = Study(name="trial", data={"source": "none"}), folder / mkdtemp(dir=folder)
        self.context = Context(seed, study, task, inspection, scratch, Clock(), lambda done: None)

    def fit(self):
        self.model = self.settings.fit(self.train, self.validation, self.context)
        return self

    def save(self):
        folder = self.folder / mkdtemp(dir=self.folder)
        self.model.save(folder)
        return folder

    def reloaded(self, device="cpu"):
        return self.settings.load(self.save(), LABELS, device)


def network_settings(kind, tiny_model):
    """The method and the settings that a name from KINDS stands for."""
    method, _, head = kind.partition("-")
    return {"method": method} | ({"head": head, "model": str(tiny_model())} if head else {})
