"""`bench init --set data.KEY=VALUE`: the keys of [data], before there is a suite to hold them."""

import re
from collections.abc import Sequence
from typing import Any

from harness.errors import InputError
from harness.suite.overrides import Override

_GIVEN_OTHERWISE = {"source": "the argument DATA", "text": "--text", "label": "--label"}
_TEXTS = {"sheet", "encoding", "separator", "split_names"}


def data_settings(overrides: Sequence[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for change in map(Override.parse, overrides):
        if change.pattern or not change.key.startswith("data."):
            raise InputError(
                f"--set {change.written}: init takes only the keys of [data], as in "
                "data.sheet=May. Change the others in the suite that it writes."
            )
        key, _, inner = change.key.removeprefix("data.").partition(".")
        if key in _GIVEN_OTHERWISE:
            raise InputError(f"--set {change.written}: give this as {_GIVEN_OTHERWISE[key]}.")
        value = change.value
        if key in _TEXTS and not isinstance(value, str | dict):  # a sheet called 2024
            value = change.written.partition("=")[2].strip()
        if inner:
            earlier = settings.get(key)
            value = (earlier if isinstance(earlier, dict) else {}) | {inner: value}
        settings[key] = value
    return settings


def with_flag(error: InputError) -> InputError:
    """A remedy that names a key of the suite also says how to give it to `init`."""
    if re.search(r"\sdata\.(?!text|label\b)[a-z_]+", str(error).partition(" ")[2]):
        return InputError(f"{error} To init, give such a key as --set data.KEY=VALUE.")
    return error
