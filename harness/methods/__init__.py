"""The methods, by the name that a suite gives them. Each family's file lists its own."""

from pathlib import Path

from harness.errors import InputError, suggest
from harness.methods import counts, embedding, predictions, transformer, words, zero_shot
from harness.methods.base import Method
from harness.methods.plugin import load_plugin

_FAMILIES = (transformer, embedding, words, counts, zero_shot, predictions)
METHODS: dict[str, type[Method]] = {
    name: kind for family in _FAMILIES for name, kind in family.METHODS.items()
}


def method_named(name: str, plugin_file: str | Path | None = None) -> type[Method]:
    """A plug-in is imported only where its file is given."""
    if plugin_file:
        return load_plugin(name, Path(plugin_file))
    if name not in METHODS:
        raise InputError(f"Unknown method '{name}'. {suggest(name, METHODS)}")
    return METHODS[name]
