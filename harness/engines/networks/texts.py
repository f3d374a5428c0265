"""Texts as word numbers, stored end to end without padding."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from unicodedata import normalize

import numpy as np
import regex

from harness.data.clean import clean
from harness.data.examples import Examples

UNKNOWN = ""
"""Word 0 of every vocabulary. Its vector is zero, and it also stands for an empty text."""

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_LETTER = rf"[\w--{_UNSPACED}]"
# Contractions are split as in GloVe: "do", "n't"; "it", "'s".
_WORD = regex.compile(
    rf"<\w+>|{_LETTER}+(?=n't\b)|n't\b|(?<=\w)'(?:s|m|d|re|ve|ll)\b|{_LETTER}+|\X", regex.V1
)


def fold(text: str) -> str:
    """The one spelling in which words are looked up."""
    return normalize("NFKC", text).lower().replace("’", "'")


class _Splits(dict[str, list[str]]):
    """The words of each run of characters between spaces. Most runs come up many times."""

    def __missing__(self, run: str) -> list[str]:
        words = self[run] = [run] if run.isascii() and run.isalnum() else _WORD.findall(run)
        return words


@dataclass(frozen=True)
class Words:
    texts: list[list[str]]
    """Every row's first text, and then every row's second."""
    cut: np.ndarray
    """For each row, whether `max_length` cut it."""

    @classmethod
    def of(cls, examples: Examples, cleaning: str | list[str], max_length: int) -> "Words":
        split = _Splits().__getitem__
        texts, cut = [], []
        for text in clean(examples.texts + (examples.pairs or []), cleaning):
            runs = fold(text).split(maxsplit=max_length + 1)[: max_length + 1]
            words = list(chain.from_iterable(map(split, runs)))
            texts.append(words[:max_length] or [UNKNOWN])
            cut.append(len(words) > max_length)
        return cls(texts, np.array(cut).reshape(-1, len(examples)).max(0))

    def commonest(self, count: int) -> list[str]:
        counts = Counter(chain.from_iterable(self.texts))
        del counts[UNKNOWN]
        return [word for word, _ in counts.most_common(count)]

    def numbered(self, vocabulary: dict[str, int]) -> "Numbered":
        ids = map(vocabulary.get, chain.from_iterable(self.texts), repeat(0))
        lengths = np.fromiter(map(len, self.texts), np.int64)
        return Numbered(np.fromiter(ids, np.int32), lengths.reshape(-1, len(self.cut)))


def numbers_of(vocabulary: Iterable[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate(vocabulary)}


@dataclass(frozen=True)
class Numbered:
    ids: np.ndarray
    lengths: np.ndarray
    """Of shape (texts a row, rows)."""

    @cached_property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum().reshape(self.lengths.shape) - self.lengths

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ids and the lengths of these rows' texts."""
        lengths = self.lengths[:, rows].ravel()
        shifts = self.starts[:, rows].ravel() - (lengths.cumsum() - lengths)
        return self.ids[np.arange(lengths.sum()) + shifts.repeat(lengths)], lengths
