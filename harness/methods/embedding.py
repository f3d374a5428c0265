"""The settings of a head on a frozen encoder. The work is done in `harness.engines.networks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PositiveFloat

from harness.engines.networks.settings import NetworkTraining
from harness.methods.base import Classifier, Inspection, Predictor, Task

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context


class Embedding(NetworkTraining):
    model: Annotated[str, Field(min_length=1)]
    lr: PositiveFloat = 1e-3
    head: Literal["linear", "cnn", "bilstm"] = "linear"
    pooling: Literal["own", "mean", "cls", "max", "lasttoken"] = "own"
    prefix: str | None = None
    """Put before each text. By default the model's default prompt, if it has one."""
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """The encoder's. The head is always fp32."""

    own_libraries = ("torch", "transformers", "tokenizers", "accelerate")
    preload = ("harness.engines.networks.sentence_model",)
    paths = ("model",)

    def inspect(self, task: Task) -> Inspection:
        from harness.engines.networks.sentence_model import inspect

        return inspect(self, task, super().inspect(task))

    def stage(self, task: Task, inspection: Inspection) -> None:
        from harness.engines.networks.sentence_model import stage

        stage(self)

    def learn(self, train: "Examples", validation: "Examples", context: "Context") -> Classifier:
        from harness.engines.networks.sentence_model import fit

        return fit(self, train, validation, context)

    def load(self, folder: Path, labels: list[str], device: str) -> Predictor:
        from harness.engines.networks.sentence_model import load

        return load(self, folder, labels, device)


METHODS = {"embedding": Embedding}
