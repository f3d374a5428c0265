"""Keeps a user's `harness` or `reports` from being taken for ours. Importing this does the work.

Python has room for one package of a name. Ours takes it while the user's is not in use, and a
use of theirs, earlier or later, is an error that says so.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
# `python -m bench` imports this package before `__main__`, with "-m" as the program's name.
IS_MODULE = sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)] in ("bench", "-mbench")
IS_COMMAND = IS_MODULE or any(Path(program).stem == "bench" for program in sys.argv[:1])


class Hidden:
    """A package of the user's that ours hides. As the last finder, it sees only failed imports."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._name, self._message = spec.name, _clash(spec)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.partition(".")[0] == self._name:
            raise ImportError(f"Cannot import {name}. {self._message}", name=name)

    def attribute(self, name: str) -> NoReturn:
        raise AttributeError(f"Cannot get {self._name}.{name}. {self._message}")


def claim(name: str) -> None:
    ours, found = PathFinder.find_spec(name, [str(ROOT)]), find_spec(name)
    assert ours and ours.origin and ours.loader
    if found and found.origin and Path(found.origin).resolve() == Path(ours.origin).resolve():
        return
    # With a module name in common, an import in the user's program would get ours and not fail.
    alike = found and not IS_COMMAND and _modules(found) & _modules(ours)
    if found and (name in sys.modules or alike):
        raise ImportError(_clash(found), name=name)
    package = sys.modules[name] = module_from_spec(ours)
    ours.loader.exec_module(package)
    if found:
        hidden = Hidden(found)
        sys.meta_path.append(hidden)
        vars(package)["__getattr__"] = hidden.attribute


def _modules(spec: ModuleSpec) -> set[str]:
    return {module.name for module in iter_modules(spec.submodule_search_locations or [])}


def _clash(theirs: ModuleSpec) -> str:
    place = next(iter(theirs.submodule_search_locations or []), theirs.origin)
    return (
        f"finetune-bench has a package named '{theirs.name}', and so cannot share a process with "
        f"{place}. Rename yours and restart Python, or use the `bench` command."
    )


if IS_MODULE and not sys.flags.safe_path and Path(sys.path[0]) != ROOT:
    del sys.path[0]  # the working directory, from which the `bench` command imports nothing
claim("harness")
claim("reports")
