"""The settings of full fine-tuning, LoRA and head_only. The work is done in `harness.engines`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from harness.methods.base import Classifier, Inspection, Predictor, Task
from harness.methods.training import Share, Training

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context

Placement = Literal["query_value", "attention", "all_linear"]


class FineTuning(Training):
    model: Annotated[str, Field(min_length=1)]
    max_length: PositiveInt = 128
    head: Literal["own", "dense"] = "own"
    head_dropout: Share | None = None
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    engine: Literal["packed", "stock"] = "packed"
    padding: Literal["dynamic", "max_length", "grouped"] = "dynamic"
    compile: bool = False
    accumulation: PositiveInt = 1
    gradient_checkpointing: bool = False

    own_libraries = ("torch", "transformers", "tokenizers", "accelerate", "peft")
    preload = ("harness.engines.fit", "harness.engines.staging")
    paths = ("model",)

    @model_validator(mode="after")
    def _check_stock_only(self) -> Self:
        if self.engine != "stock" and (self.padding != "dynamic" or self.compile):
            setting = "compile" if self.compile else "padding"
            raise ValueError(
                f'{setting} applies to the stock engine only. Set engine = "stock", or remove it'
            )
        return self

    @property
    def rows_per_step(self) -> int:
        return self.batch_size * self.accumulation

    @property
    def recomputes_layers(self) -> bool:
        return self.gradient_checkpointing

    def inspect(self, task: Task) -> Inspection:
        from harness.engines.staging import inspect

        return inspect(self, task)

    def stage(self, task: Task, inspection: Inspection) -> None:
        from harness.engines.staging import stage

        stage(self, task, inspection)

    def learn(self, train: "Examples", validation: "Examples", context: "Context") -> Classifier:
        from harness.engines.fit import fit

        return fit(self, train, validation, context)

    def load(self, folder: Path, labels: list[str], device: str) -> Predictor:
        from harness.engines.saved import load

        return load(self, folder, labels, device)


class Full(FineTuning):
    lr: PositiveFloat = 2e-5


class Lora(FineTuning):
    lr: PositiveFloat = 5e-4
    rank: PositiveInt = 8
    alpha: PositiveFloat = 16
    lora_dropout: Share = 0.1
    targets: Placement | Annotated[list[str], Field(min_length=1)] = "query_value"
    """The layers to adapt: a preset, or their names."""
    rslora: bool = False
    dora: bool = False

    revision = 2


class HeadOnly(FineTuning):
    lr: PositiveFloat = 1e-3

    revision = 2

    @property
    def recomputes_layers(self) -> bool:
        """No gradient passes through them."""
        return False


METHODS = {"full": Full, "lora": Lora, "head_only": HeadOnly}
