"""What a suite says besides its configs."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

from harness.metrics import Metric


class Strict(BaseModel):
    """A table of a suite file: an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataSpec(Strict):
    source: str
    subset: str | None = None
    text: str | tuple[str, str] = "text"
    label: str = "label"
    split: tuple[float, float, float] | str | None = None
    max_train: PositiveInt | None = None
    max_validation: PositiveInt | None = None
    max_test: PositiveInt | None = None
    note: str | None = None
    """A caveat about this data that every report repeats."""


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
