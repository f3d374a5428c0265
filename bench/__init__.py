"""finetune-bench's Python API: one function for each command, and what a plug-in builds on.

They are imported at first use, so that `bench --help` need not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bench import own_packages  # noqa: F401 (before harness is imported)
from harness.errors import InputError

if TYPE_CHECKING:
    from bench.commands.baseline import baseline
    from bench.commands.compare import compare
    from bench.commands.demo import demo
    from bench.commands.doctor import doctor
    from bench.commands.gate import gate
    from bench.commands.init import init
    from bench.commands.predict import predict
    from bench.commands.report import report
    from bench.commands.run import run
    from harness.data.examples import Examples
    from harness.methods.base import Method, Prediction
    from harness.methods.context import Context
    from harness.store.records import Parameters

__version__ = "0.1.0"

__all__ = [
    "Context",
    "Examples",
    "InputError",
    "Method",
    "Parameters",
    "Prediction",
    "baseline",
    "compare",
    "demo",
    "doctor",
    "gate",
    "init",
    "predict",
    "report",
    "run",
]

_FOR_PLUGINS = {
    "Context": "harness.methods.context",
    "Examples": "harness.data.examples",
    "Method": "harness.methods.base",
    "Parameters": "harness.store.records",
    "Prediction": "harness.methods.base",
}


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'bench' has no attribute '{name}'")
        return getattr(import_module(_FOR_PLUGINS.get(name, f"bench.commands.{name}")), name)
