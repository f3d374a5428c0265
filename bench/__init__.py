"""finetune-bench's Python API: one function for each command.

They are imported at first use, so that `bench --help` need not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import InputError

if TYPE_CHECKING:
    from bench.commands.baseline import baseline
    from bench.commands.compare import compare
    from bench.commands.doctor import doctor
    from bench.commands.gate import gate
    from bench.commands.init import init
    from bench.commands.report import report
    from bench.commands.run import run

__all__ = ["InputError", "baseline", "compare", "doctor", "gate", "init", "report", "run"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
    return getattr(import_module(f"bench.commands.{name}"), name)
