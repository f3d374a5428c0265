"""The requests that a worker answers."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from harness.errors import InputError
from harness.methods import method_named
from harness.methods.base import Inspection, Task
from harness.running.job import Job
from harness.running.server import Emit
from harness.running.trial import run_trial

# By name, because they import torch.
FUNCTIONS = {
    "find_gpus": "harness.measure.device:find_gpus",
    "matrix_rate": "harness.measure.device:matrix_flops_per_s",
    "tiny_model": "harness.engines.random_model:save_tiny_model",
}


def handle(request: dict[str, Any], emit: Emit) -> None:
    try:
        emit("result", value=_answer(emit, **request))
    except InputError as error:
        emit("input_error", message=str(error))


def _answer(emit: Emit, kind: str, **arguments: Any) -> Any:
    if kind == "trial":
        return run_trial(Job(**arguments["job"]), Path(arguments["folder"]), emit)
    if kind in ("inspect", "stage"):
        return [_prepare(kind, **config) for config in arguments["configs"]]
    return resolve_name(FUNCTIONS[kind])(**arguments)


def _prepare(
    kind: str,
    method: str,
    plugin_file: str | None,
    settings: dict,
    task: dict,
    inspection: dict | None = None,
) -> Any:
    config = method_named(method, plugin_file)(**settings)
    if kind == "inspect":
        return config.inspect(Task(**task)).model_dump(mode="json")
    return config.stage(Task(**task), Inspection.model_validate(inspection))
