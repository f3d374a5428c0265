"""From a suite's [defaults] and [[config]] tables, and `--set`, to its configs."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from harness.errors import InputError, suggest
from harness.methods import METHODS
from harness.methods.base import Method
from harness.store.folder import digest
from harness.suite.overrides import Override
from harness.suite.paths import locate
from harness.suite.validation import validate

MAX_CONFIGS = 2000
SETTINGS = {key for method in METHODS.values() for key in method.model_fields}
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Config:
    name: str
    method: str
    settings: Method
    written: str
    """A digest of its settings in the file, which tells an edit from an override."""
    gpu_only: bool
    """Left out of a run that has no GPU."""


def expand(
    tables: list[dict[str, Any]], defaults: dict[str, Any], overrides: list[Override], base: Path
) -> list[Config]:
    for key in defaults:
        if key not in SETTINGS:
            raise InputError(f"Unknown key '{key}' in [defaults]. {suggest(key, SETTINGS)}")
    used: set[str] = set()
    configs: dict[str, Config] = {}
    for table in tables:
        for config in _Template(table, defaults, base).configs(overrides, used):
            if config.name in configs:
                raise InputError(f"Two configs are named '{config.name}'. Rename one.")
            configs[config.name] = config
        _check_count(len(configs))
    for override in overrides:
        if override.written not in used:
            raise InputError(
                f"--set {override.written} changes nothing: no config "
                + (f"that matches '{override.pattern}' " if override.pattern else "")
                + f"has the setting '{override.key}'. The configs are: {', '.join(configs)}."
            )
    return list(configs.values())


class _Template:
    """One [[config]] table."""

    def __init__(self, table: dict[str, Any], defaults: dict[str, Any], base: Path) -> None:
        own = dict(table)
        if "method" not in own:
            raise InputError(f"A [[config]] has no 'method'. Add one of: {', '.join(METHODS)}.")
        self.method = str(own.pop("method"))
        if self.method not in METHODS:
            raise InputError(f"Unknown method '{self.method}'. {suggest(self.method, METHODS)}")
        self.kind, self.base = METHODS[self.method], base
        self.name = str(own.pop("name", self.method))
        self.gpu_only = own.pop("gpu_only", False)
        if not isinstance(self.gpu_only, bool):
            raise InputError(f"gpu_only in config '{self.name}' takes true or false, unquoted.")
        grid = own.pop("grid", {})
        if not isinstance(grid, dict) or not all(isinstance(v, list) and v for v in grid.values()):
            raise InputError(
                f"Each grid axis of config '{self.name}' needs a list of values, "
                "as in grid.rank = [4, 8]."
            )
        if both := own.keys() & grid.keys():
            raise InputError(f"Config '{self.name}' sets '{min(both)}' and its grid. Keep one.")
        self.grid: dict[str, list[Any]] = dict(grid)
        self.values = {k: v for k, v in defaults.items() if k in self.kind.model_fields} | own
        self.written = digest([self.method, repr(sorted(self.values.items()))])
        self.from_command: set[str] = set()

    def configs(self, overrides: list[Override], used: set[str]) -> Iterator[Config]:
        own = [o for o in overrides if o.key.removeprefix("grid.") in self.kind.model_fields]
        on_axes = [o for o in own if o.key.startswith("grid.") or o.key in self.grid]
        for override in on_axes:
            if self._set_axis(override):
                used.add(override.written)
        for cell in self._cells():
            # A glob sees the name as the suite gives it, whatever another --set makes of it.
            name = self._name(cell)
            changes = [o for o in own if o not in on_axes and o.reaches(name)]
            used.update(override.written for override in changes)
            values = cell | {override.key: override.value for override in changes}
            from_command = self.from_command | {override.key for override in changes}
            name = self._name(values)
            for key in values.keys() & self.kind.paths:
                values[key] = locate(values[key], Path() if key in from_command else self.base)
            settings = validate(self.kind, values, f"config '{name}'")
            yield Config(name, self.method, settings, self.written, self.gpu_only)

    def _set_axis(self, override: Override) -> bool:
        key = override.key.removeprefix("grid.")
        reached = [override.reaches(self._name(cell)) for cell in self._cells()]
        if not any(reached):
            return False
        if not all(reached) or override.value == []:
            raise InputError(
                f"--set {override.written} changes a grid axis of '{self.name}'. "
                "Let it match all of that grid's configs, and give one value or more."
            )
        self.grid[key] = override.value if isinstance(override.value, list) else [override.value]
        self.from_command.add(key)
        return True

    def _cells(self) -> Iterator[dict[str, Any]]:
        _check_count(math.prod(map(len, self.grid.values())))
        for combination in product(*self.grid.values()):
            yield self.values | dict(zip(self.grid, combination, strict=True))

    def _name(self, values: dict[str, Any]) -> str:
        def show(key: str) -> str:
            fields = self.kind.model_fields
            if key not in fields:
                raise InputError(f"Unknown key '{key}' in '{self.name}'. {suggest(key, fields)}")
            value = values.get(key, fields[key].default)
            if isinstance(value, list):
                return "+".join(map(str, value))
            return f"{value:g}" if isinstance(value, float) else str(value).rpartition("/")[2]

        unnamed = [
            k for k, axis in self.grid.items() if len(axis) > 1 and f"{{{k}}}" not in self.name
        ]
        name = PLACEHOLDER.sub(lambda found: show(found[1]), self.name)
        return name + "".join(f"-{key}_{show(key)}" for key in unnamed)


def _check_count(count: int) -> None:
    if count > MAX_CONFIGS:
        raise InputError(
            f"The suite expands to {count:,} configs or more, and the limit is {MAX_CONFIGS:,}. "
            "Shorten its grids."
        )
