"""Read a suite file, apply the command's overrides, and validate it all."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError, suggest
from harness.suite.configs import SETTINGS, Config, expand, known_settings
from harness.suite.overrides import Override, as_list, chosen
from harness.suite.paths import BUILT_IN, locate
from harness.suite.schema import DataSpec, Study
from harness.suite.validation import validate

TOP_KEYS = {*Study.model_fields, "defaults", "config"}


@dataclass(frozen=True)
class Suite:
    study: Study
    configs: list[Config]

    def select(self, patterns: Sequence[str]) -> list[Config]:
        names = chosen([config.name for config in self.configs], patterns, "the suite")
        return [config for config in self.configs if config.name in names]


def load_suite(
    suite: str | Path, overrides: Sequence[str] = (), data: str | Path | None = None
) -> Suite:
    path = _find(suite)
    table = {"name": re.sub(r"^\W|[^\w .-]", "_", path.stem)} | _read(path)
    for key in table:
        if key not in TOP_KEYS:
            hint = "Put it under [defaults]." if key in SETTINGS else suggest(key, TOP_KEYS)
            raise InputError(f"Unknown key '{key}' at the top of {path.name}. {hint}")
    defaults, tables = table.pop("defaults", {}), table.pop("config", None)
    spec = table.pop("data", {})
    if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
        raise InputError(f"{path.name} has no config. Add a [[config]] table, in double brackets.")
    if not isinstance(defaults, dict) or not isinstance(spec, dict):
        raise InputError(
            f"Write [data] and [defaults] in {path.name} as tables, in single brackets."
        )
    if "source" in spec:
        spec["source"] = locate(spec["source"], path.parent)

    changes = [Override.parse(written) for written in as_list(overrides)]
    if data is not None:
        changes.insert(0, Override(f"data.source={data}", None, "data.source", str(data)))
    settings = known_settings(tables, path.parent)
    for_configs = [change for change in changes if not _apply(change, table, spec, settings)]
    configs = expand(tables, defaults, for_configs, path.parent)

    names = [config.name for config in configs]
    usual = min(configs, key=lambda config: (config.method != "full", config.method == "majority"))
    table.setdefault("baseline", usual.name)
    study = validate(Study, table | {"data": validate(DataSpec, spec, "[data]")}, path.name)
    if study.baseline not in names:
        raise InputError(
            f"The baseline '{study.baseline}' is no config. {suggest(str(study.baseline), names)}"
        )
    return Suite(study, configs)


def _apply(
    change: Override, table: dict[str, Any], spec: dict[str, Any], settings: set[str]
) -> bool:
    """Apply a change to the study or its data. False where it is one for the configs."""
    key, value = change.key, change.value
    if change.setting in settings and (change.pattern or key not in Study.model_fields):
        return False
    data_keys = {f"data.{name}" for name in DataSpec.model_fields}
    known = (
        settings if change.pattern else settings | data_keys | set(Study.model_fields) - {"data"}
    )
    if key not in known:
        raise InputError(f"Unknown key '{key}' in --set {change.written}. {suggest(key, known)}")
    if key == "data.source":
        value = locate(value, Path())
        if value != spec.get("source"):
            for about_the_other_data in ("note", "origin"):
                spec.pop(about_the_other_data, None)
    if key in data_keys:
        spec[key.removeprefix("data.")] = value
    else:
        table[key] = [value] if key == "seeds" and isinstance(value, int) else value
    return True


def _find(suite: str | Path) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    if (path := Path(suite).expanduser()).is_file():
        return path.resolve()
    if str(suite) in built_in:
        return built_in[str(suite)]
    raise InputError(
        f"'{suite}' is neither a file nor a built-in suite. {suggest(path.stem, built_in)}"
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f"Cannot read {path} as a suite: {error}. A suite is a TOML file in UTF-8."
        ) from None
