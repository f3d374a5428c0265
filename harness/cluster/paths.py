"""Which of the runner's files a config needs on a node, and what they are called there."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from harness.cluster.parcels import inputs_of
from harness.methods import method_named
from harness.methods.plugin import plugin_sources
from harness.running.places import Request
from harness.store.folder import digest


class NodePaths:
    def __init__(self, root: str) -> None:
        """`root` is the node's temporary folder."""
        self._root = PurePosixPath(root)
        self._there: dict[str, str] = {}
        self._plugins: dict[str, str] = {}
        self._sources: set[str] = set()
        self._unsent: dict[str, Path] = {}

    def translate(self, request: Request) -> Request:
        """A request or a job, with the node's paths. A hub name, or a path not here, stays."""
        method, plugin = request["method"], request["plugin_file"]
        settings, task = dict(request["settings"]), request["task"]
        for key in method_named(method, plugin).paths:
            settings[key] = self._path(settings.get(key))
        return request | {
            "plugin_file": plugin and self._plugin(method, plugin),
            "settings": settings,
            "task": task | {"rows_file": self._path(task["rows_file"]), "cache": str(self._root)},
        }

    def take_unsent(self) -> dict[str, Path]:
        """The files that `translate` has newly named, by their place below the root."""
        unsent, self._unsent = self._unsent, {}
        return unsent

    def restore(self, text: str) -> str:
        for here, there in [*self._there.items()]:
            text = text.replace(there, here)
        return text

    def restore_in(self, folder: Path) -> None:
        """A saved model may name its inputs, as an adapter does its base model."""
        for file in folder.rglob("*.json"):
            content = before = file.read_bytes()
            for here, there in [*self._there.items()]:
                for escaped in (True, False):
                    content = content.replace(_in_json(there, escaped), _in_json(here, escaped))
            if content != before:
                file.write_bytes(content)

    def _path(self, value: Any) -> Any:
        if isinstance(value, list):
            return [*map(self._path, value)]
        if not isinstance(value, str):
            return value
        if value not in self._there and (path := Path(value)).is_absolute() and path.exists():
            name = f"inputs/{digest(value)}/{path.name}"
            self._unsent |= inputs_of(path, name)
            self._there[value] = str(self._root / name)
        return self._there.get(value, value)

    def _plugin(self, method: str, file: str) -> str:
        if file not in self._plugins:
            for place, source in plugin_sources(method, Path(file)).items():
                # Plug-ins from one folder stay in one, as they may share a module.
                name = f"code/{digest(source.as_posix().removesuffix(place))}/{place}"
                if name not in self._sources:
                    self._sources.add(name)
                    self._unsent[name] = source
                if source == Path(file):
                    self._plugins[file] = self._there[file] = str(self._root / name)
        return self._plugins[file]


def _in_json(text: str, escaped: bool) -> bytes:
    return json.dumps(text, ensure_ascii=escaped)[1:-1].encode()
