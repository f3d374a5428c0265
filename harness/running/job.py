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
    gpu_uuid: str | None = None
    """Set by the place that runs it."""
    timeout_s: float | None
    checkpoint_after_s: float
    key: str = ""
    """Worked out once, so it also stays as it is where a node has other paths."""

    def model_post_init(self, context: Any) -> None:
        self.key = self.key or digest(identity(self))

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
        return self.model_validate(dict(self) | {"seed": seed, "key": ""})

    def placed(self, threads: int, gpu_uuid: str | None) -> Self:
        if self.hardware.device == "cpu":
            return self
        hardware = self.hardware.model_copy(update={"threads": threads})
        task = self.task.model_copy(update={"hardware": hardware})
        return self.model_copy(update={"task": task, "gpu_uuid": gpu_uuid})

    def request(self) -> dict[str, Any]:
        """What staging is told."""
        fields = {"method", "plugin_file", "settings", "task", "inspection"}
        return self.model_dump(mode="json", include=fields)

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
        **device_of(trial.hardware),
    }


def device_of(hardware: Hardware) -> dict[str, Any]:
    """A GPU trial's threads are left out, so that a second GPU trains nothing again."""
    threads = {"threads": hardware.threads} if hardware.device == "cpu" else {}
    return {"device": hardware.name, **threads}


def family(trial: Job | Trial) -> str:
    """The same for trials that differ only in their seed."""
    return digest(identity(trial) | {"seed": None})
