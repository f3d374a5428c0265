"""A user's own method, named as "module:Class"."""

import ast
import inspect
import site
import sys
import traceback
from collections.abc import Iterator
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from harness.errors import InputError, suggest
from harness.methods.base import Method
from harness.store.folder import digest, file_digest

SUITE_KEYS = {"name", "method", "grid", "tune", "gpu_only"}
# A trial's key holds these beside the settings, and would lose a setting of the same name.
TRIAL_KEYS = {"seed", "data", "metric", "device", "threads"}


def is_plugin(name: str) -> bool:
    return ":" in name


def find_plugin(name: str, base: Path) -> Path:
    """The module's file: beside the suite, or else on Python's path."""
    module, _, kind = name.partition(":")
    if module.endswith(".py") or not all(map(str.isidentifier, [*module.split("."), kind])):
        raise InputError(
            f"Cannot read the method '{name}'. Write it as \"module:Class\", as in "
            '"my_method:MyMethod" for a file my_method.py beside the suite.'
        )
    for root in [base, *map(Path, sys.path)]:
        if file := _module_file(root, module):
            return file.absolute()
    raise InputError(
        f"Cannot find the module of the method '{name}'. Put {module.replace('.', '/')}.py in "
        f"{base}, or install the package that has it."
    )


def load_plugin(name: str, file: Path) -> type[Method]:
    """Runs the file, so it must be one that the user chose."""
    return _load(name, Path(file).absolute(), file_digest(Path(file)))


def plugin_sources(name: str, file: Path) -> dict[str, Path]:
    """The file and the user's own modules that it imports, by their place on Python's path."""
    root, found, waiting = _root(name, file), set(), [file]
    # Beside an installed plug-in lie all other libraries, which count by their versions.
    installed = str(root) in [*site.getsitepackages(), site.getusersitepackages()]
    while waiting:
        found.add(source := waiting.pop())
        for module in _imported(source, root):
            top = module.partition(".")[0]
            own = top == name.partition(":")[0].partition(".")[0] if installed else top != "bench"
            if own and (other := _module_file(root, module)) and other not in found:
                waiting.append(other)
    return {source.relative_to(root).as_posix(): source for source in sorted(found)}


def plugin_digest(name: str, file: Path) -> str:
    return digest([file_digest(source) for source in plugin_sources(name, file).values()])


@cache
def _load(name: str, file: Path, content: str) -> type[Method]:
    module_name, _, class_name = name.partition(":")
    if (root := str(_root(name, file))) not in sys.path:
        sys.path.append(root)  # last, so that the user's `reports` or `harness` hides nothing
    # A name of its own, so that it replaces no module, and an edited file is run again.
    spec = spec_from_file_location(f"{module_name}_{content}", file)
    if spec is None:
        raise InputError(f"{file} is no Python file. Give the .py file that has {class_name}.")
    sys.modules[spec.name] = module = module_from_spec(spec)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)
        ]
        raise InputError(
            f"Importing {file} failed{f' at line {lines[-1]}' if lines else ''}: "
            f"{type(error).__name__}: {error}. Mend the file, and run again."
        ) from None
    if (kind := getattr(module, class_name, None)) is None:
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise InputError(f"{file} has no class '{class_name}'. {suggest(class_name, classes)}")
    if not (isinstance(kind, type) and issubclass(kind, Method)) or inspect.isabstract(kind):
        raise InputError(f"'{name}' is no method. Subclass bench.Method, and define `fit`.")
    reserved = {*SUITE_KEYS, *TRIAL_KEYS, *kind.model_construct().libraries}
    if taken := reserved & kind.model_fields.keys():
        raise InputError(
            f"'{name}' has a setting '{min(taken)}', and a config or its trials have a key of "
            "that name already. Rename it."
        )
    return kind


def _root(name: str, file: Path) -> Path:
    return file.parents[name.count(".") + (file.name == "__init__.py")]


def _module_file(root: Path, module: str) -> Path | None:
    place = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, [place / "__init__.py", Path(f"{place}.py")]), None)


def _imported(file: Path, root: Path) -> Iterator[str]:
    """Every dotted name that the file may import, within functions too, and its packages."""
    package = file.relative_to(root).parts[:-1]
    names = [package]
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # importing it will say so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [tuple(alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            start += tuple(node.module.split(".")) if node.module else ()
            names += [(*start, alias.name) for alias in node.names]
    for parts in names:
        yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))
