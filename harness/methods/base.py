"""The protocol that every method follows."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Protocol, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, NonNegativeFloat, PositiveFloat

from harness.data.clean import libraries_of, load_libraries, steps_of
from harness.errors import InputError
from harness.store.folder import digest, file_digest, input_files
from harness.store.records import Hardware
from harness.suite.schema import Strict

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context


def _known_cleaning(cleaning: str | list[str]) -> str | list[str]:
    steps_of(cleaning)
    return cleaning


class Task(BaseModel):
    """The data and the device that a config meets."""

    rows_file: Path
    labels: list[str]
    rows: dict[str, int]
    source_rows: dict[str, int]
    """The size of each split before any sample was taken."""
    hardware: Hardware
    cache: Path
    """A folder that the run's trials share."""


class Inspection(BaseModel):
    """What is known of a config before it trains."""

    inputs: dict[str, str] = {}
    """By setting: what its value stands for, such as a file's digest. It enters the trial key."""
    locations: dict[str, Path] = {}
    steps: int | None = None
    model_bytes: int | None = None
    passing_bytes: int = 0
    """The most disk that a trial takes only while it runs."""


@dataclass(frozen=True)
class Prediction:
    labels: np.ndarray
    scores: np.ndarray | None = None
    """One column a class."""

    @classmethod
    def of(cls, scores: np.ndarray) -> Self:
        return cls(scores.argmax(1), scores)


class Predictor(Protocol):
    def predict(self, examples: "Examples") -> Prediction:
        """It reads only the texts and pairs, which are as the source has them: not cleaned."""


class Classifier(Predictor, Protocol):
    def save(self, folder: Path) -> None: ...


class Method(Strict):
    """A way to get a classifier. The fields are its settings, and it imports without torch."""

    # Neither shapes a result, so neither is dumped with the settings or enters a trial's key.
    timeout: PositiveFloat | None = Field(default=None, exclude=True)
    checkpoint_after: NonNegativeFloat = Field(default=120, exclude=True)

    revision: ClassVar[int] = 1
    """Raise it when the same settings start to give other results or costs."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The distributions whose versions shape the result."""
    preload: ClassVar[tuple[str, ...]] = ()
    """Modules to import once, before any trial starts."""
    paths: ClassVar[tuple[str, ...]] = ()
    """Settings that may hold a path."""
    uses_gpu: ClassVar[bool] = False
    deterministic: ClassVar[bool] = False
    trains: ClassVar[bool] = True
    """False where there is no model, no validation and no cost to measure."""
    gives_probabilities: ClassVar[bool] = True
    """False where a prediction's scores only rank the classes."""

    def for_seed(self, place: int) -> Self | None:
        """The settings for the seed at this place in the suite's list, or None for no trial."""
        return self

    def inspect(self, task: Task) -> Inspection:
        """Check the inputs cheaply, and raise InputError for a bad one."""
        paths = {key: value for key in self.paths if (value := getattr(self, key))}
        return Inspection(inputs={key: _content(key, value) for key, value in paths.items()})

    def stage(self, task: Task, inspection: Inspection) -> None:
        """Do the work that trials share, such as downloads, before any of them starts."""

    @abstractmethod
    def fit(self, train: "Examples", validation: "Examples", context: "Context") -> Classifier: ...

    def load(self, folder: Path, labels: list[str], device: str) -> Predictor:
        """What `save` wrote under these settings, on "cpu" or "cuda".

        The folder may be a stranger's, so nothing in it is run or unpickled.
        """
        raise InputError(f"{type(self).__name__} has no `load`, so its model cannot be used again.")


class Cleaned(Method):
    """A method that cleans its texts first."""

    clean: Annotated[str | list[str], AfterValidator(_known_cleaning)] = "none"

    own_libraries: ClassVar[tuple[str, ...]] = ()
    """`libraries` adds those of its cleaning."""

    @property
    def libraries(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys([*self.own_libraries, *libraries_of(self.clean)]))

    def fit(self, train: "Examples", validation: "Examples", context: "Context") -> Classifier:
        with context.clock.phase("load"):
            load_libraries(self.clean)
        return self.learn(train, validation, context)

    @abstractmethod
    def learn(self, train: "Examples", validation: "Examples", context: "Context") -> Classifier:
        """The rest of `fit`."""


def _content(setting: str, value: str | Path | list[str]) -> str:
    if isinstance(value, list):
        return digest([_content(setting, each) for each in value])
    if not (path := Path(value)).exists():
        if not path.is_absolute():  # a name on the hub
            return str(path)
        raise InputError(f"{path} does not exist. Set `{setting}` to a file or a folder.")
    return digest([file_digest(file) for file in input_files(path)])
