"""All that a trial is told."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from harness.methods import method_named
from harness.methods.base import Inspection, Method, Task
from harness.store.folder import digest
from harness.store.records import Hardware, Trial
from harness.suite.schema import Study


class Job(BaseModel):
    config: str
    method: str
    plugin_file: Path | None = None
    settings: dict[str, Any]
    tuned: dict[str, Any] = {}
    """The values that set it apart from the config's other candidates."""
    seed: int
    study: Study
    task: Task
    inspection: Inspection
    inputs: dict[str, str]
    versions: dict[str, str]
    gpu_uuid: str | None
    timeout_s: float | None
    checkpoint_after_s: float

    @property
    def key(self) -> str:
        return digest(identity(self))

    @property
    def kind(self) -> type[Method]:
        return method_named(self.method, self.plugin_file)

    @property
    def is_candidate(self) -> bool:
        return bool(self.tuned) and self.seed == self.study.seeds[0]

    @property
    def hardware(self) -> Hardware:
        return self.task.hardware

    def with_seed(self, seed: int) -> Self:
        return self.model_copy(update={"seed": seed})

    def blank_trial(self) -> Trial:
        return Trial(
            key=self.key,
            status="failed",
            hardware=self.hardware,
            labels=self.task.labels,
            **self.model_dump(
                include={"config", "seed", "method", "settings", "inputs", "versions"}
            ),
        )


def identity(trial: Job | Trial) -> dict[str, Any]:
    """All that shapes a result. An input counts by its content, so moving it changes nothing."""
    return {
        "method": trial.method,
        "seed": trial.seed,
        **trial.settings,
        **trial.inputs,
        **trial.versions,
        "device": trial.hardware.name,
        "threads": trial.hardware.threads,
    }


def family(trial: Job | Trial) -> str:
    """The same for trials that differ only in their seed."""
    return digest(identity(trial) | {"seed": None})
