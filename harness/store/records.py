"""The JSON files of a run folder. None means not measured."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from harness.suite.schema import Study

FORMAT_VERSION = 1

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
"""A trial key or a data fingerprint. It names a folder, so it can hold no path."""


class Hardware(BaseModel):
    device: Literal["cpu", "cuda"]
    name: str
    threads: int


class Parameters(BaseModel):
    trainable: int
    adapter: int | None = None
    head: int | None = None
    total: int


class Epoch(BaseModel):
    epoch: int
    """Counted from 1."""
    steps: int
    train_s: float
    validation_s: float
    elapsed_s: float
    """The part of `fit_s` spent when this epoch's validation ended."""
    loss: float | None
    scores: dict[str, float]


class Times(BaseModel):
    load_s: float | None = None
    prepare_s: float | None = None
    warmup_s: float | None = None
    train_s: float | None = None
    validation_s: float | None = None
    fit_s: float | None = None
    """Preparation, warm-up, training steps and validation."""
    predict_s: float | None = None
    save_s: float | None = None
    checkpoint_s: float | None = None
    """Part of no other figure."""
    carried_s: float | None = None
    """The part of `fit_s` and `trial_s` that other processes spent: on tokenising, which trials
    share, and on an interrupted attempt's epochs."""
    trial_s: float | None = None


class Usage(BaseModel):
    peak_host_bytes: int | None = None
    peak_device_bytes: int | None = None
    memory_source: str | None = None
    """Of the device figure: nvml_process, nvml_device or torch_reserved. On a CPU: rss."""
    torch_allocated_bytes: int | None = None
    torch_reserved_bytes: int | None = None
    energy_j: float | None = None
    energy_source: str | None = None
    """nvml_counter or nvml_power."""
    disturbed: list[str] = []
    """Why the cost figures may be off, one sentence a reason."""


class Details(BaseModel):
    """What a method says about how it trained."""

    engine: str | None = None
    engine_note: str | None = None
    """Why the engine is not the one that was asked for."""
    precision: str | None = None
    parameters: Parameters | None = None
    truncated_share: dict[str, float] = {}
    """By split: the share of rows that `max_length` cut."""
    step_flops: float | None = None
    """The dense layers' matrix work that the mean step cannot avoid."""
    matrix_flops_per_s: float | None = None
    """The device's matrix rate in this precision, where the suite has `floor = true`."""


class Failure(BaseModel):
    cause: Literal["out_of_memory", "nan", "timeout", "crash"]
    message: str
    remedy: str


class Trial(BaseModel):
    key: Digest
    config: str
    """The name when it was trained; run.json has the current one."""
    seed: int
    method: str
    status: Literal["ok", "failed"]
    failure: Failure | None = None
    settings: dict[str, Any]
    inputs: dict[str, str]
    """Fingerprints of the data, the model and any other file that the method read."""
    hardware: Hardware
    versions: dict[str, str]
    labels: list[str]
    details: Details = Details()
    epochs: list[Epoch] = []
    best_epoch: int | None = None
    resumed_after_epoch: int | None = None
    """Where it continued an interrupted attempt. Its times include that attempt's epochs."""
    validation_scores: dict[str, float] = {}
    test_scores: dict[str, float] = {}
    times: Times = Times()
    usage: Usage = Usage()
    predict_rows_per_s: float | None = None
    model_bytes: int | None = None


class Candidate(BaseModel):
    values: dict[str, Any]
    trial: Digest


class RunConfig(BaseModel):
    name: str
    method: str
    settings: dict[str, Any]
    deterministic: bool
    """Every seed gives the same predictions, so there is no seed noise."""
    trials: dict[int, Digest]
    """By seed. A key without a folder is a trial that has not run yet."""
    model: Digest | None = None
    """The folder in models/: of all seeds ever run with these settings, the best on validation."""
    written: Digest | None = None
    """A digest of the config as the suite file has it, before any --set."""
    search: list[Candidate] = []
    """What `tune` tried. The one that was picked is among `trials`, and gave `settings`."""


class Run(BaseModel):
    format_version: int = FORMAT_VERSION
    suite: Study
    data: Digest
    labels: list[str]
    configs: list[RunConfig]


class Lengths(BaseModel):
    """In words."""

    mean: float
    median: float
    p95: float
    longest: int


class SplitAudit(BaseModel):
    rows: int
    source_rows: int
    """Before `max_train`, `max_validation` or `max_test` took a sample."""
    class_counts: dict[str, int]
    lengths: dict[str, Lengths]
    """By class, for the classes that the split has."""
    duplicates: int
    """Rows whose normalised text an earlier row of the split has."""
    also_in_train: int | None
    """Rows whose normalised text is in train. None for train itself."""


class Audit(BaseModel):
    splits: dict[str, SplitAudit]
    conflicting_texts: int
    """Normalised texts that carry more than one label, over all splits."""
    notes: list[str] = []
    """What reading and splitting did that the user should know, one sentence each."""
