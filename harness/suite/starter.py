"""A first suite for a user's data: what `bench init` writes."""

import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.clean import LINK, MENTION, clean
from harness.data.examples import Dataset
from harness.data.guess import guess_columns
from harness.data.load import DEFAULT_SHARES, load_dataset
from harness.data.sources import read_source
from harness.errors import InputError
from harness.suite.schema import Column, DataSpec
from harness.suite.starter_settings import data_settings, with_flag
from harness.suite.validation import validate


@dataclass(frozen=True)
class Starter:
    suite: Path
    rows: int
    split_rows: dict[str, int]
    class_counts: dict[str, int]
    text: Column | tuple[Column, Column]
    label: Column
    examples: list[tuple[str, str]]
    """A label and a text, for each of the first few classes."""
    notes: list[str]


@dataclass(frozen=True)
class _Recipe:
    """Learning rates that suit a run of `steps` steps. A longer run gets lower ones."""

    english_model: str
    multilingual_model: str
    steps: int
    full_lr: float
    lora_lr: float


_SMALL = _Recipe(
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    steps=250,
    full_lr=2e-4,
    lora_lr=3e-3,
)
_LARGE = _Recipe(
    "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", steps=2000, full_lr=3e-5, lora_lr=3e-4
)
_LARGE_FROM_ROWS = 10_000
_BATCH_SIZE = 16

_OPTIONAL = {
    "group": '"author"  # keeps the rows with one value of this column in one split',
    "merge_labels": '{ positive = ["good", "great"] }',
    "drop_labels": '["unsure"]',
    "max_train": "2000  # a stratified sample, for a quick first run",
}

_SUITE = """\
# Which is the cheapest way to train this classifier? `bench run` with this file finds out.
name = {name}
seeds = [42, 43, 44]  # each config trains once with each, so that luck can be told from skill
metric = "macro_f1"   # every class counts alike, however rare
baseline = "full"     # the config that the others are compared with
# The largest loss in `metric` that does not matter: about the least that {test_rows:,} test rows
# can resolve. With a smaller one, expect the verdict "undecided".
margin = {margin}

[data]
source = {source}  # relative to this file
text = {text}
label = {label}
{split}
{optional}

[defaults]  # for every config whose method has the setting
model = {model}  # any encoder on the hub, or a folder
clean = {clean}  # "tweet" masks links and mentions; "none" changes nothing
epochs = {epochs}  # the best one on validation is kept
batch_size = {batch_size}
max_length = {max_length}  # in tokens; longer texts are cut

[[config]]  # word counts and a linear model: the cheap one to beat
name = "svm"
method = "tfidf_svm"

# The learning rates suit this model and {steps:,} steps.
# Lower them for a larger model or more steps; raise them for fewer steps.
[[config]]  # small adapters on a frozen model
name = "lora"
method = "lora"
rank = 8
alpha = 16
lr = {lora_lr:.1e}

[[config]]  # every weight is trained
name = "full"
method = "full"
lr = {full_lr:.1e}
"""


def write_starter(
    data: Path, out: Path | None, text: str | None, label: str | None, overrides: Sequence[str] = ()
) -> Starter:
    """Writes the suite to `out`, or to NAME.toml here, once the data is known to load."""
    if not data.exists():
        raise InputError(f"{data} does not exist. Give a file or folder of labelled texts.")
    data = data.resolve()
    name = re.sub(r"\W+", "_", data.name.partition(".")[0]).strip("_") or "suite"
    out = out or Path(f"{name}.toml")
    if out.exists():
        raise InputError(f"{out} exists already. Give another file name with --out.")
    settings = data_settings(overrides)
    try:
        spec, has_splits = _guess_spec(data, text, label, settings)
        dataset = load_dataset(spec)
    except InputError as error:
        raise with_flag(error) from None

    notes = list(dataset.notes)
    suite = _SUITE.format(
        name=_toml(name),
        source=_toml(_relative(data, out.resolve().parent)),
        text=_toml(spec.text),
        label=_toml(spec.label),
        split=_split_line(spec, has_splits),
        optional=_optional_lines(settings),
        test_rows=dataset.source_rows["test"],
        margin=_margin(dataset, notes),
        **_training(dataset, notes),
    )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(suite)
    except OSError as error:
        raise InputError(f"Cannot write {out} ({error.strerror}). Give another --out.") from None

    rows = dataset.rows
    counts = np.bincount(rows["label"], minlength=len(dataset.labels)).tolist()
    firsts = rows.drop_duplicates("label").sort_values("label").head(5)
    return Starter(
        suite=out,
        rows=len(rows),
        split_rows=dataset.source_rows,
        class_counts=dict(zip(dataset.labels, counts, strict=True)),
        text=spec.text,
        label=spec.label,
        examples=[(dataset.labels[row.label], row.text) for row in firsts.itertuples()],
        notes=notes,
    )


def _guess_spec(
    data: Path, text: str | None, label: str | None, settings: dict[str, Any]
) -> tuple[DataSpec, bool]:
    """With the columns that `settings` leaves open, and whether the source has splits."""
    given = validate(DataSpec, {"source": str(data), **settings}, "[data]")
    # Names that were typed tell which row is the header, and which sheet has the data.
    names = [name for name in (text, label) if name and not name.isdecimal() and "," not in name]
    tables, _ = read_source(given, wanted=names)
    text_column, label_column, split = guess_columns(tables["train"], text, label)
    has_splits = len(tables) > 1
    columns = {
        "text": text_column,
        "label": label_column,
        "split": given.split or (None if has_splits else split),
    }
    return given.model_copy(update=columns), has_splits


def _split_line(spec: DataSpec, has_splits: bool) -> str:
    if isinstance(spec.split, str | int):
        return f"split = {_toml(spec.split)}  # the column that names each row's split"
    if spec.split is None and (has_splits or spec.split_names):
        return "# The source has splits of its own. One that it lacks is taken from train."
    return f"split = {_toml(spec.split or DEFAULT_SHARES)}  # train, validation, test"


def _optional_lines(settings: dict[str, Any]) -> str:
    """What the user set, then examples of what else can be."""
    lines = [f"{key} = {_toml(value)}" for key, value in settings.items() if key != "split"]
    lines += [f"# {key} = {example}" for key, example in _OPTIONAL.items() if key not in settings]
    return "\n".join(lines)


def _margin(dataset: Dataset, notes: list[str]) -> float:
    """0.05 for 800 test rows in even classes, and falling with the root of their number."""
    counts = dataset.rows["label"][dataset.rows["split"] == "test"].value_counts()
    even_rows = len(counts) ** 2 / (1 / counts).sum()  # a macro average is as noisy as on these
    margin = min(math.ceil(100 * 1.4 / math.sqrt(even_rows)) / 100, 0.5)
    if margin > 0.05:
        notes.append(
            f"The test split has {counts.sum():,} rows, {counts.min():,} of them in its rarest "
            f"class, so it resolves a margin of about {margin}. A smaller one needs more rows."
        )
    return margin


def _training(dataset: Dataset, notes: list[str]) -> dict[str, object]:
    train = dataset.rows[dataset.rows["split"] == "train"]
    sample = train.sample(min(len(train), 2_000), random_state=0)
    texts = (sample["text"] + " " + sample["pair"] if "pair" in sample else sample["text"]).tolist()

    recipe = _SMALL if len(train) < _LARGE_FROM_ROWS else _LARGE
    epoch_steps = math.ceil(len(train) / _BATCH_SIZE)
    epochs = min(max(3, math.ceil(_SMALL.steps / epoch_steps)), 20)
    scale = min(max(math.sqrt(recipe.steps / (epochs * epoch_steps)), 1 / 3), 1)
    english = _is_english(texts)
    if not english:
        notes.append("The texts do not look English, so the suite has a multilingual model.")
    tweets = sum(bool(LINK.search(text) or MENTION.search(text)) for text in texts)
    tokens = np.percentile([len(text.encode()) for text in texts], 95) / 4
    return {
        "model": _toml(recipe.english_model if english else recipe.multilingual_model),
        "clean": _toml("tweet" if tweets > len(texts) / 20 else "none"),
        "epochs": epochs,
        "batch_size": _BATCH_SIZE,
        "max_length": next((length for length in (128, 256) if tokens <= length), 512),
        "steps": epochs * epoch_steps,
        "full_lr": recipe.full_lr * scale,
        "lora_lr": recipe.lora_lr * scale,
    }


def _is_english(texts: list[str]) -> bool:
    """About half of the words of English text are English stop words."""
    words = " ".join(texts)
    return len(clean([words], "drop_stop_words")[0].split()) < 0.8 * len(words.split())


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on another drive
        return path.as_posix()


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(value[key])}" for key in value) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
