"""Made-up run folders. Every reading in them is invented, and none is a measurement."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harness.metrics import all_scores
from harness.store import records
from harness.store.folder import (
    PREDICTIONS_FILE,
    SAMPLES_FILE,
    TRIAL_FILE,
    RunFolder,
    digest,
    write_record,
)
from harness.suite.schema import Study

LABELS = ["negative", "neutral", "positive"]
HOSTILE = [
    "</script><script>document.title='run'</script>",
    "=1+1",
    "a|b *c* _d_ `e` <i>",
    r"_ % & \ # ~ ^ { }",
    r"$\nope{$ $x$",
    "[bold]a[/red] \x1b[2J:smile:",
]
PHRASES = [
    "the train was on time today",
    "I don't think the update helped",
    "great coffee but the queue was awful",
    "@user see http",
    "yeah right, best service ever",
    "lol sooo tired of waiting here",
    "the mayor said the bridge will open in May",
    "fine",
]


@dataclass
class Row:
    """One config. By default its predictions are drawn to have `accuracy`."""

    name: str
    accuracy: float = 0.8
    method: str = "lora"
    fit_s: float = 10.0
    memory: int = 2**30
    parameters: int = 10**6
    engine: str = "packed"
    settings: dict = field(default_factory=dict)
    predicted: list | None = None
    """Class numbers, an array a seed."""
    confidence: float | None = None
    failed: tuple = ()
    pending: tuple = ()
    disturbed: tuple = ()
    engine_note: str | None = None
    curve: tuple = (-0.1, 0.0, -0.01)
    """Each epoch's validation score, relative to `accuracy`."""
    best_seed: int = 1
    time_noise: float = 0.02
    same_as: str | None = None
    """Share the trials of this config."""


def write_run(
    path,
    rows,
    *,
    seeds=(1, 2, 3),
    size=300,
    labels=LABELS,
    truth=None,
    texts=None,
    pairs=None,
    gpu=False,
    **suite,
):
    rng = np.random.default_rng(0)
    truth = rng.integers(len(labels), size=size) if truth is None else np.asarray(truth)
    texts = texts or [f"{PHRASES[row % len(PHRASES)]} {row}" for row in range(len(truth))]
    note = suite.pop("note", None)
    study = Study(
        **{"name": "synthetic", "baseline": rows[0].name, **suite},
        seeds=list(seeds),
        data={"source": "made up", "note": note},
    )
    writer = _Writer(RunFolder(path), study, list(labels), truth, gpu, rng)
    writer.data(texts, pairs)
    configs = [writer.config(row) for row in rows]
    run = records.Run(suite=study, data=writer.fingerprint, labels=labels, configs=configs)
    write_record(writer.folder.run_file, run)
    return writer.folder


def rank_study():
    return [
        Row("full", 0.8, "full", fit_s=30, memory=3 * 2**30, parameters=125 * 10**6),
        *(
            Row(
                f"lora-r{rank}",
                0.8,
                fit_s=10 + rank,
                parameters=rank * 10**5,
                settings={"rank": rank},
            )
            for rank in (4, 16)
        ),
        Row("svm", 0.6, "tfidf_svm", fit_s=0.2, memory=2**28, parameters=9000),
        Row("published", 0.82, "predictions"),
    ]


def grid(configs):
    rng = np.random.default_rng(1)
    models = ["bert-base-uncased", "distilbert-base", "roberta-base"]
    return [
        Row(
            f"{models[number % 3]}-lr{1 + number // 15}e-4-r{rank}",
            accuracy=0.8 - 0.03 * rng.random() * bool(number),
            fit_s=60 * (1 + number % 3) + 5 * rng.random(),
            memory=2**30 * (1 + number % 3),
            parameters=rank * 10**5,
            settings={"model": models[number % 3], "rank": rank, "lr": (1 + number // 15) / 1e4},
        )
        for number in range(configs)
        for rank in [2 ** (1 + number // 3 % 5)]
    ]


class _Writer:
    def __init__(self, folder, study, labels, truth, gpu, rng):
        self.folder, self.study, self.labels = folder, study, labels
        self.truth, self.gpu, self.rng = truth, gpu, rng
        self.fingerprint = digest(truth.tolist())
        self.difficulty = rng.random(len(truth))
        self.lure = (truth + rng.integers(1, len(labels), len(truth))) % len(labels)
        ids = [0, *range(len(truth))]
        self.rows = pd.DataFrame({"split": ["validation"] + ["test"] * len(truth), "id": ids})

    def names(self, classes):
        """With the one validation row in front."""
        return pd.Series(self.labels).take(np.r_[0, classes]).array

    def data(self, texts, pairs):
        directory = self.folder.data_dir(self.fingerprint)
        counts = np.bincount(self.truth, minlength=len(self.labels))
        present = {label: int(n) for label, n in zip(self.labels, counts, strict=True) if n}
        lengths = records.Lengths(mean=7.5, median=7, p95=10, longest=12)

        def split(class_counts, also_in_train):
            rows = sum(class_counts.values())
            return records.SplitAudit(
                rows=rows,
                source_rows=rows,
                class_counts=class_counts,
                lengths=dict.fromkeys(class_counts, lengths),
                duplicates=2,
                also_in_train=also_in_train,
            )

        train = {label: 100 * (1 + number) for number, label in enumerate(self.labels)}
        splits = {
            "train": split(train, None),
            "validation": split(dict.fromkeys(self.labels, 20), 0),
            "test": split(present, 3),
        }
        write_record(directory / "audit.json", records.Audit(splits=splits, conflicting_texts=1))
        examples = self.rows.assign(text=["validation row", *texts], label=self.names(self.truth))
        if pairs:
            examples.insert(3, "pair", ["", *pairs])
        examples.to_parquet(directory / "examples.parquet")

    def config(self, row):
        seeds = self.study.seeds[: len(row.predicted) if row.predicted is not None else None]
        deterministic = row.method in ("tfidf_svm", "predictions") and row.predicted is None
        if row.method == "predictions" and deterministic:
            seeds = seeds[:1]
        keys = {seed: digest([row.same_as or row.name, seed]) for seed in seeds}
        drawn = None
        for number, seed in enumerate(seeds):
            if row.predicted is not None:
                drawn = np.asarray(row.predicted[number])
            elif drawn is None or not deterministic:
                redrawn = self.rng.random(len(self.truth)) < 0.1
                level = np.where(redrawn, self.rng.random(len(self.truth)), self.difficulty)
                drawn = np.where(level < row.accuracy, self.truth, self.lure)
            if seed not in row.pending and not row.same_as:
                self.trial(row, seed, keys[seed], drawn)
        return records.RunConfig(
            name=row.name,
            method=row.method,
            settings=row.settings,
            deterministic=deterministic,
            trials=keys,
        )

    def trial(self, row, seed, key, predicted):
        on_gpu = self.gpu and row.method not in ("tfidf_svm", "predictions")
        trial = records.Trial(
            key=key,
            config="a stale name",
            seed=seed,
            method=row.method,
            status="ok",
            settings=row.settings,
            inputs={},
            hardware=records.Hardware(
                device="cuda" if on_gpu else "cpu",
                name="Made-up GPU" if on_gpu else "Made-up CPU",
                threads=2,
            ),
            versions={},
            labels=self.labels,
        )
        directory = self.folder.trial_dir(key)
        if seed in row.failed:
            trial.status = "failed"
            trial.failure = records.Failure(
                cause="out_of_memory", message="Tried to take 9 GiB", remedy="Lower batch_size."
            )
            write_record(directory / TRIAL_FILE, trial)
            return
        only = self.study.metric_classes(self.labels)
        trial.test_scores = all_scores(self.truth, predicted, len(self.labels), only)
        table = self.rows.assign(predicted=self.names(predicted))
        samples = pd.DataFrame(columns=["elapsed_s", "host_bytes", "device_bytes", "power_w"])
        if row.method == "predictions":
            table = table[1:]
        else:
            table = table.assign(**self.class_scores(row, predicted))
            samples = self.measure(trial, row, on_gpu)
        write_record(directory / TRIAL_FILE, trial)
        table.to_parquet(directory / PREDICTIONS_FILE, index=False)
        samples.to_parquet(directory / SAMPLES_FILE)

    def class_scores(self, row, predicted):
        top = row.confidence or self.rng.uniform(0.55, 1, len(predicted) + 1)
        rest = (1 - top) / (len(self.labels) - 1)
        shift = 1 if row.method == "tfidf_svm" else 0
        return {
            f"score_{label}": np.float32(np.where(np.r_[0, predicted] == number, top, rest) - shift)
            for number, label in enumerate(self.labels)
        }

    def measure(self, trial, row, on_gpu):
        fit_s = row.fit_s * (1 + row.time_noise * self.rng.normal())
        trial.times = records.Times(fit_s=fit_s, train_s=0.9 * fit_s, trial_s=fit_s + 2)
        trial.usage = records.Usage(
            peak_host_bytes=2**31 if on_gpu else row.memory,
            peak_device_bytes=row.memory if on_gpu else None,
            memory_source="nvml_process" if on_gpu else "rss",
            energy_j=70 * fit_s if on_gpu else None,
            disturbed=[f"Others kept {trial.seed} cores busy."]
            if trial.seed in row.disturbed
            else [],
        )
        trial.predict_rows_per_s = 5000 / fit_s
        trial.model_bytes = 4 * row.parameters
        trial.details.parameters = records.Parameters(trainable=row.parameters, total=125 * 10**6)
        if row.method != "tfidf_svm":
            trial.details.engine, trial.details.engine_note = row.engine, row.engine_note
            trial.details.precision = "bf16"
            trial.details.truncated_share = {"train": 0.02, "validation": 0.0, "test": 0.01}
            trial.details.step_flops, trial.details.matrix_flops_per_s = 1e10, 1e12
            each_s = fit_s / len(row.curve)
            trial.epochs = [
                records.Epoch(
                    epoch=number,
                    steps=100,
                    train_s=0.9 * each_s,
                    validation_s=0.1 * each_s,
                    elapsed_s=number * each_s,
                    loss=1 / number,
                    scores={self.study.metric: row.accuracy + offset},
                )
                for number, offset in enumerate(row.curve, 1)
            ]
            trial.validation_scores = {self.study.metric: float(trial.seed == row.best_seed)}
            trial.best_epoch = 1 + int(np.argmax(row.curve))
        used = row.memory * np.minimum(1, np.linspace(0.3, 4, 40))
        return pd.DataFrame(
            {
                "elapsed_s": np.linspace(0, fit_s + 2, 40),
                "host_bytes": 2**31 if on_gpu else used,
                "device_bytes": used if on_gpu else np.nan,
                "power_w": 70.0 if on_gpu else np.nan,
            }
        )
