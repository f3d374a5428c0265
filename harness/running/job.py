"""All that a trial is told."""

from typing import Any, Self

from pydantic import BaseModel

from harness.methods.base import Inspection, Task
from harness.store.folder import digest
from harness.store.records import Hardware, Trial
from harness.suite.schema import Study


class Job(BaseModel):
    config: str
    method: str
    settings: dict[str, Any]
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
