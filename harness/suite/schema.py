"""What a suite says besides its configs."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

from harness.metrics import Metric


class Strict(BaseModel):
    """A table of a suite file: an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Column = str | PositiveInt
"""A name in the header, or a number counted from 1."""


class DataSpec(Strict):
    source: str
    origin: str | None = None
    """Where to get a source that is not there."""
    subset: str | None = None
    text: Column | tuple[Column, Column] = "text"
    label: Column = "label"
    merge_labels: dict[str, list[str | int]] = {}
    """Each new label, with the labels that it replaces."""
    drop_labels: list[str | int] = []
    split: tuple[float, float, float] | Column | None = None
    split_names: dict[Literal["train", "validation", "test"], str] = {}
    """What the source calls a split, where its name does not tell."""
    group: Column | None = None
    """Rows that share this column's value stay in one split."""
    max_train: PositiveInt | None = None
    max_validation: PositiveInt | None = None
    max_test: PositiveInt | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    quotes: bool | None = None
    """False where a quotation mark is a character like any other, and encloses no cell."""
    note: str | None = None
    """A caveat about this data that every report repeats."""

    @field_validator("text", "label", "split", "group", mode="before")
    @classmethod
    def _count_from_one(cls, column: Any) -> Any:
        if isinstance(column, int) and column < 1:
            raise ValueError("columns are counted from 1")
        return column

    @field_validator("split", mode="before")
    @classmethod
    def _check_shares(cls, split: Any) -> Any:
        if isinstance(split, list | tuple) and not (
            len(split) == 3
            and all(isinstance(share, float) and share > 0 for share in split)
            and abs(sum(split) - 1) < 0.011
        ):
            raise ValueError(
                "give the shares of train, validation and test: three numbers above 0 that add "
                "up to 1, such as [0.8, 0.1, 0.1]"
            )
        return split

    @property
    def columns(self) -> dict[str, Column]:
        """By role: text, pair (for a text pair), label and group (where one is set)."""
        text, pair = self.text if isinstance(self.text, tuple) else (self.text, None)
        roles = {"text": text, "pair": pair, "label": self.label, "group": self.group}
        return {role: column for role, column in roles.items() if column is not None}


class Study(Strict):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$")]
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = [
        42,
        43,
        44,
    ]
    metric: Metric = "macro_f1"
    metric_labels: list[str] | None = None
    baseline: str | None = None
    margin: Annotated[float, Field(gt=0, lt=1)] = 0.01
    floor: bool = False
    """Measure the device's matrix rate, and report each step's time against its floor."""
    data: DataSpec

    @field_validator("metric", mode="before")
    @classmethod
    def _accept_alias(cls, metric: Any) -> Any:
        return "macro_recall" if metric == "balanced_accuracy" else metric

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds lists a seed twice. List each once")
        if self.metric_labels and not self.metric.startswith("macro_"):
            raise ValueError(
                f"metric_labels limits a macro average, and {self.metric} is none. "
                "Remove it, or choose a macro metric"
            )
        return self

    def metric_classes(self, labels: list[str]) -> list[int] | None:
        return [labels.index(name) for name in self.metric_labels] if self.metric_labels else None
