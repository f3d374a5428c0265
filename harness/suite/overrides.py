"""`--set [GLOB:]KEY=VALUE` and `--only GLOB`."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

from harness.errors import InputError, suggest


@dataclass(frozen=True)
class Override:
    written: str
    pattern: str | None
    key: str
    value: Any

    @classmethod
    def parse(cls, written: str) -> Self:
        target, equals, text = written.partition("=")
        pattern, colon, key = target.rpartition(":")
        if not equals or not key.strip():
            raise InputError(
                f"Cannot read --set {written}. Write KEY=VALUE, as in epochs=1, "
                "data.max_train=2000 or 'lora-*:lr=1e-3'."
            )
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text.strip()  # a shell takes the quotes off a string
        return cls(written, pattern.strip() if colon else None, key.strip(), value)

    @property
    def setting(self) -> str:
        return self.key.removeprefix("grid.").removeprefix("tune.")

    @property
    def values(self) -> list[Any]:
        """For an axis."""
        return self.value if isinstance(self.value, list) else [self.value]

    def reaches(self, name: str) -> bool:
        return self.pattern is None or matches(name, self.pattern)


def chosen(names: Sequence[str], only: Sequence[str], where: str) -> list[str]:
    """The config names that `--only` leaves: all of them without it."""
    patterns = as_list(only)
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            raise InputError(
                f"--only {pattern} matches no config in {where}. {suggest(pattern, names)}"
            )
    return [name for name in names if any(matches(name, p) for p in patterns or ["*"])]


def as_list(values: Sequence[str]) -> Sequence[str]:
    """A repeatable option may be given to the API as one string."""
    return [values] if isinstance(values, str) else values


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
