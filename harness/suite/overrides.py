"""`--set [GLOB:]KEY=VALUE`."""

import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

from harness.errors import InputError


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

    def reaches(self, name: str) -> bool:
        return self.pattern is None or matches(name, self.pattern)


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
