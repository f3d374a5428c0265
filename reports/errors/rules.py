"""Read a rules file, and find which of its rules fire on each text."""

import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveInt, ValidationError, field_validator, model_validator

from harness.errors import InputError, suggest
from harness.suite.schema import Strict

BUILT_IN = Path(__file__).with_name("rules.toml")
NO_RULE = "no rule fired"

# TweetEval holds some apostrophes as the six characters of an escape.
_APOSTROPHE = re.compile(r"[’‘ʼ]|\\u2019")
_WORD = re.compile(r"\w+(?:'\w+)*")


@dataclass(frozen=True)
class _Text:
    plain: str
    words: frozenset[str]
    spaced: str
    """Its words in order, with a space before and after each."""

    @classmethod
    def of(cls, text: str) -> Self:
        plain = _APOSTROPHE.sub("'", text)
        words = _WORD.findall(plain.casefold())
        return cls(plain, frozenset(words), f" {' '.join(words)} ")


_Test = Callable[[_Text], object]


def _has_any(entries: Iterable[str]) -> _Test:
    texts = [_Text.of(entry) for entry in entries]
    if signs := [text.plain for text in texts if not text.words]:
        raise ValueError(f"'{signs[0]}' has no letter or digit. Put it under patterns")
    used = frozenset().union(*(text.words for text in texts))
    spaced = [text.spaced for text in texts]
    return lambda text: not used.isdisjoint(text.words) and any(e in text.spaced for e in spaced)


class Rule(Strict):
    name: Annotated[str, Field(min_length=1)]
    words: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    together: tuple[Annotated[list[str], Field(min_length=1)], ...] = ()
    max_words: PositiveInt | None = None

    @field_validator("patterns")
    @classmethod
    def _compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(f"'{pattern}' is no regular expression: {error}") from None
        return patterns

    def tests(self, lists: dict[str, list[str]]) -> list[_Test]:
        def has_all(names: list[str]) -> _Test:
            for name in set(names) - set(lists):
                known = suggest(name, lists) if lists else "Define it under [lists]."
                raise ValueError(f"there is no list '{name}'. {known}")
            parts = [_has_any(lists[name]) for name in names]
            return lambda text: all(part(text) for part in parts)

        def matches(pattern: str) -> _Test:
            search = re.compile(pattern, re.IGNORECASE).search
            return lambda text: search(text.plain)

        tests = [*map(matches, self.patterns), *map(has_all, self.together)]
        if self.words:
            tests.append(_has_any(self.words))
        if most := self.max_words:
            tests.append(lambda text: len(text.plain.split()) <= most)
        return tests


class Rules(Strict):
    lists: dict[str, list[str]] = Field(default_factory=dict)
    rule: Annotated[list[Rule], Field(min_length=1)]

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        for rule in self.rule:
            if self.causes.count(rule.name) > 1:
                raise ValueError(f"the name '{rule.name}' is taken. Give each rule its own")
            if not rule.tests(self.lists):
                raise ValueError(f"'{rule.name}' needs words, patterns, together or max_words")
        return self

    @property
    def causes(self) -> list[str]:
        return [*(rule.name for rule in self.rule), NO_RULE]

    def fire(self, texts: Iterable[str]) -> np.ndarray:
        """Truth values as (text, cause). The last cause holds where no rule does."""
        tests = [rule.tests(self.lists) for rule in self.rule]
        fired = np.array(
            [
                [any(test(text) for test in of_rule) for of_rule in tests]
                for text in map(_Text.of, texts)
            ]
        )
        return np.c_[fired, ~fired.any(1)]


def read_rules(path: str | Path | None = None) -> Rules:
    path = Path(path or BUILT_IN)
    try:
        return Rules.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    except UnicodeDecodeError:
        cause = "is not UTF-8: save it as that"
    except tomllib.TOMLDecodeError as error:
        cause = f"is not valid TOML: {error}"
    except ValidationError as error:
        cause = f"has a mistake: {_mistake(error)}"
    except (ValueError, RecursionError) as error:
        cause = f"cannot be read: {error}"
    raise InputError(f"The rules file {path} {cause}\n{BUILT_IN} shows the format.")


def _mistake(error: ValidationError) -> str:
    # A misspelt key explains the missing one that comes with it.
    first = max(error.errors(), key=lambda found: found["type"] == "extra_forbidden")
    where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
    if first["type"] == "extra_forbidden":
        known = (Rule if len(first["loc"]) > 1 else Rules).model_fields
        return f"unknown key at {where}. {suggest(str(first['loc'][-1]), known)}"
    message = first["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message
