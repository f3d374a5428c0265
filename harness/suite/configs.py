"""From a suite's [defaults] and [[config]] tables, and `--set`, to its configs."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from harness.errors import InputError, suggest
from harness.methods import METHODS, method_named
from harness.methods.base import Method
from harness.methods.plugin import find_plugin, is_plugin
from harness.store.folder import digest
from harness.suite.overrides import Override
from harness.suite.paths import locate
from harness.suite.validation import validate

MAX_CONFIGS = 2000
SETTINGS = {key for method in METHODS.values() for key in method.model_fields}
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Candidate:
    tuned: dict[str, Any]
    """The values that set it apart. Empty for a config that is not tuned."""
    settings: Method


@dataclass(frozen=True)
class Config:
    name: str
    method: str
    plugin_file: Path | None
    candidates: list[Candidate]
    written: str
    """A digest of its settings in the file, which tells an edit from an override."""
    gpu_only: bool
    """Left out of a run that has no GPU."""

    @property
    def settings(self) -> Method:
        """Of a tuned config, the first candidate's."""
        return self.candidates[0].settings


def known_settings(tables: list[dict[str, Any]], base: Path) -> set[str]:
    """Those of the built-in methods, and of the suite's plug-ins."""
    plugins = [name for table in tables if is_plugin(name := str(table.get("method")))]
    kinds = [method_named(name, find_plugin(name, base)) for name in plugins]
    return SETTINGS.union(*(kind.model_fields for kind in kinds))


def expand(
    tables: list[dict[str, Any]], defaults: dict[str, Any], overrides: list[Override], base: Path
) -> list[Config]:
    settings = known_settings(tables, base)
    for key in defaults:
        if key not in settings:
            raise InputError(f"Unknown key '{key}' in [defaults]. {suggest(key, settings)}")
    used: set[str] = set()
    configs: dict[str, Config] = {}
    for table in tables:
        for config in _Template(table, defaults, base).configs(overrides, used):
            if config.name in configs:
                raise InputError(f"Two configs are named '{config.name}'. Rename one.")
            configs[config.name] = config
        _check_count(sum(len(config.candidates) for config in configs.values()))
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
        self.plugin_file = find_plugin(self.method, base) if is_plugin(self.method) else None
        self.kind, self.base = method_named(self.method, self.plugin_file), base
        self.name = str(own.pop("name", self.method.rpartition(":")[2]))
        self.gpu_only = own.pop("gpu_only", False)
        if not isinstance(self.gpu_only, bool):
            raise InputError(f"gpu_only in config '{self.name}' takes true or false, unquoted.")
        self.grid, self.tune = self._axes(own, "grid"), self._axes(own, "tune")
        if both := self.grid.keys() & self.tune.keys():
            raise InputError(f"Config '{self.name}' has '{min(both)}' in grid and tune. Keep one.")
        shared = {key: value for key, value in defaults.items() if key in self.kind.model_fields}
        self.values = self._default_paths() | shared | own
        self.from_defaults = shared.keys() - own.keys() - self.grid.keys() - self.tune.keys()
        self.written = digest([self.method, repr(sorted((self.values | self.tune).items()))])
        self.from_command: set[str] = set()

    def _default_paths(self) -> dict[str, Any]:
        """A plug-in's, which are then found as if the suite had given them."""
        blank = self.kind.model_construct()
        return {key: value for key in self.kind.paths if (value := getattr(blank, key, None))}

    def _axes(self, own: dict[str, Any], kind: str) -> dict[str, list[Any]]:
        axes = own.pop(kind, {})
        if not isinstance(axes, dict) or not all(isinstance(v, list) and v for v in axes.values()):
            raise InputError(
                f"Each {kind} axis of config '{self.name}' needs a list of values, "
                f"as in {kind}.rank = [4, 8]."
            )
        if both := own.keys() & axes.keys():
            raise InputError(f"Config '{self.name}' sets '{min(both)}' and its {kind}. Keep one.")
        return dict(axes)

    def configs(self, overrides: list[Override], used: set[str]) -> Iterator[Config]:
        own = [o for o in overrides if o.setting in self.kind.model_fields]
        on_axes = [o for o in own if o.key.startswith("grid.") or o.key in self.grid]
        for override in on_axes:
            if self._set_axis(override):
                used.add(override.written)
        for cell in self._cells():
            # A glob sees the name as the suite gives it, whatever another --set makes of it.
            name = self._name(cell)
            changes = [o for o in own if o not in on_axes and o.reaches(name)]
            used.update(override.written for override in changes)
            tune = {key: axis for key, axis in self.tune.items() if key not in self.grid}
            for override in changes:
                if override.key.startswith("tune.") or override.key in tune:
                    tune[override.setting] = override.values
                else:
                    cell[override.key] = override.value
            from_command = self.from_command | {override.setting for override in changes}
            name = self._name(cell)
            candidates = self._candidates(name, cell, tune, from_command)
            yield Config(
                name, self.method, self.plugin_file, candidates, self.written, self.gpu_only
            )

    def _candidates(
        self, name: str, cell: dict[str, Any], tune: dict[str, list[Any]], from_command: set[str]
    ) -> list[Candidate]:
        if shown := tune.keys() & {*PLACEHOLDER.findall(self.name), *self.grid}:
            raise InputError(
                f"Config '{self.name}' tunes '{min(shown)}', which is also in its name or grid. "
                "A tuned value is picked only in training, so keep one of the two."
            )
        if tune and not (self.kind.trains and all(tune.values())):
            raise InputError(
                f"Config '{name}' cannot be tuned: that takes a method that trains, and one "
                "value or more. Use a grid, or give values."
            )
        distinct: dict[str, Method] = {}
        for values in _combinations(cell, tune):
            for key in values.keys() & self.kind.paths:
                values[key] = locate(values[key], Path() if key in from_command else self.base)
            settings = self._validate(name, values, from_command)
            distinct.setdefault(settings.model_dump_json(), settings)
        dumps = [settings.model_dump(mode="json") for settings in distinct.values()]
        varied = [key for key in tune if any(d.get(key) != dumps[0].get(key) for d in dumps)]
        return [
            Candidate({key: dump[key] for key in varied}, settings)
            for dump, settings in zip(dumps, distinct.values(), strict=True)
        ]

    def _validate(self, name: str, values: dict[str, Any], from_command: set[str]) -> Method:
        """A name such as `head` means other things to other methods, so tell whence a value is."""
        try:
            return validate(self.kind, values, f"config '{name}'")
        except InputError as error:
            key = str(error).partition(" = ")[0]
            if key in from_command:
                hint = f"To change only some configs, write --set 'NAME:{key}={values[key]}'."
            elif key in self.from_defaults:
                hint = "It comes from [defaults]; a config's own value comes first."
            else:
                raise
            raise InputError(f"{error} {hint}") from None

    def _set_axis(self, override: Override) -> bool:
        key = override.setting
        reached = [override.reaches(self._name(cell)) for cell in self._cells()]
        if not any(reached):
            return False
        if not all(reached) or override.value == []:
            raise InputError(
                f"--set {override.written} changes a grid axis of '{self.name}'. "
                "Let it match all of that grid's configs, and give one value or more."
            )
        self.grid[key] = override.values
        self.from_command.add(key)
        return True

    def _cells(self) -> Iterator[dict[str, Any]]:
        return _combinations(self.values, self.grid)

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


def _combinations(values: dict[str, Any], axes: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    _check_count(math.prod(map(len, axes.values())))
    for combination in product(*axes.values()):
        yield values | dict(zip(axes, combination, strict=True))


def _check_count(count: int) -> None:
    if count > MAX_CONFIGS:
        raise InputError(
            f"The suite expands to {count:,} configs and candidates or more, and the limit is "
            f"{MAX_CONFIGS:,}. Shorten its grids and searches."
        )
