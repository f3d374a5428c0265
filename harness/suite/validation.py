"""Validate one table of a suite, and say what is wrong in the user's terms."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from harness.errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)


def validate(kind: type[Model], table: Any, where: str) -> Model:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table of keys and values.")
    # First, since a misspelt key is also a missing one.
    for key in table:
        if key not in kind.model_fields:
            raise InputError(f"Unknown key '{key}' in {where}. {suggest(key, kind.model_fields)}")
    for key, value in table.items():
        # pydantic would read `true` as the number 1.
        if isinstance(value, bool) and "bool" not in str(kind.model_fields[key].annotation):
            raise InputError(f"{key} = {value} in {where}: this key takes no true or false.")
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ").rstrip(".")
    if not first["loc"]:
        raise InputError(f"In {where}: {message}.")
    key = str(first["loc"][0])
    if key not in table:
        raise InputError(f"'{key}' is missing from {where}. Add it.")
    stop = "" if message.endswith("?") else "."
    raise InputError(f"{key} = {table[key]!r} in {where}: {message}{stop}")
