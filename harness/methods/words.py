"""The settings of the networks on word vectors. The work is done in `harness.engines.networks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import AfterValidator, Field, PositiveInt

from harness.engines.networks.settings import NetworkTraining
from harness.methods.base import Classifier, Inspection, Predictor, Task

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context


class WordModel(NetworkTraining):
    vectors: Annotated[str | None, AfterValidator(lambda path: path or None)] = None
    """TOML has no null, so "" is the way to undo a file that [defaults] names."""
    freeze_vectors: bool = False
    dimensions: PositiveInt | None = None
    """By default the file's, or `scratch_dimensions`."""
    vocabulary: PositiveInt = 20_000

    scratch_dimensions: ClassVar[int] = 100
    new_word_sd: ClassVar[float] = 0.1
    """torch's own 1 would drown the little that a rare word learns."""
    own_libraries = ("torch", "accelerate", "regex")
    preload = ("harness.engines.networks.word_model",)
    paths = ("vectors",)

    def inspect(self, task: Task) -> Inspection:
        from harness.engines.networks.word_model import inspect

        return inspect(self, super().inspect(task))

    def stage(self, task: Task, inspection: Inspection) -> None:
        from harness.engines.networks.word_model import stage

        stage(self, task, inspection)

    def learn(self, train: "Examples", validation: "Examples", context: "Context") -> Classifier:
        from harness.engines.networks.word_model import fit

        return fit(self, train, validation, context)

    def load(self, folder: Path, labels: list[str], device: str) -> Predictor:
        from harness.engines.networks.word_model import load

        return load(self, folder, labels, device)


class BiLstm(WordModel):
    hidden: PositiveInt = 64
    """In each direction."""
    layers: PositiveInt = 2


class TextCnn(WordModel):
    widths: list[PositiveInt] = Field(default=[3, 4, 5], min_length=1)
    maps: PositiveInt = 100


class StackedCnn(WordModel):
    width: PositiveInt = 3
    maps: PositiveInt = 64

    scratch_dimensions = 32
    new_word_sd = 0.01  # batch norm scales the starting noise up again


METHODS = {"bilstm": BiLstm, "text_cnn": TextCnn, "stacked_cnn": StackedCnn}
