"""Read word vectors in GloVe's text format: on each line a word, then its numbers."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import chain, takewhile
from pathlib import Path

import numpy as np

from harness.engines.networks.texts import fold
from harness.errors import InputError

FORMAT = "Give a UTF-8 text file that has on each line a word and its numbers, with spaces between."
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)

Line = tuple[int, list[bytes]]


def width_of(path: Path) -> int:
    return _open(path)[0]


def read_vectors(path: Path, wanted: Collection[str], spare: int) -> dict[str, np.ndarray]:
    """The vectors of the wanted words that the file has, and of its first `spare` other words.

    A word takes the vector of its own spelling, or else of the first that folds to it.
    """
    width, lines = _open(path)
    vectors: dict[str, np.ndarray] = {}
    settled = set()
    for number, fields in lines:
        if len(fields) != width + 1:
            _check_phrase(path, number, fields, width)
            continue
        written = fields[0].decode()
        word = fold(written)
        if word in settled or (word in vectors and word != written):
            continue
        if word not in wanted and word not in vectors:
            if not spare:
                continue
            spare -= 1
        vectors[word] = _numbers(path, number, fields[1:])
        if word == written:
            settled.add(word)
    return vectors


def _open(path: Path) -> tuple[int, Iterator[Line]]:
    """How many numbers a word has, and the lines after any word2vec header."""
    lines = _lines(path)
    first = next(lines, None)
    if header := first and len(first[1]) == 2 and all(map(bytes.isdigit, first[1])) and first[1]:
        first = next(lines, None)
    if first is None:
        raise InputError(f"{path} has no vectors. {FORMAT}")
    number, fields = first
    width = int(header[1]) if header else len([*takewhile(_NUMBER.fullmatch, fields[:0:-1])])
    if not width:
        raise InputError(
            f"Line {number} of {path} is no word with numbers: {_shown(fields)}. {FORMAT}"
        )
    return width, chain([first], lines)


def _lines(path: Path) -> Iterator[Line]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                # As bytes, which split at ASCII spaces only: a word may be any other space.
                if fields := line.encode().split():
                    yield number, [b" ", *fields] if _is_a_space(line, fields) else fields
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Unpack an archive, convert a binary word2vec file to "
            "text, or save the file as UTF-8."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the vectors in {path}: {cause}. {FORMAT}") from None


def _is_a_space(line: str, fields: list[bytes]) -> bool:
    return line[0] == " " and _is_fraction(fields[0])


def _is_fraction(field: bytes) -> bool:
    return b"." in field and bool(_NUMBER.fullmatch(field))


def _check_phrase(path: Path, number: int, fields: list[bytes], width: int) -> None:
    """A word with spaces in it is allowed, though no text's word can match it."""
    if len(fields) <= width or _is_fraction(fields[-width - 1]):
        raise InputError(
            f"Line {number:,} of {path} has {len(fields) - 1} values after its word, where the "
            f"file's start has {width}: {_shown(fields)}. Mend the line, or copy the file again."
        )


def _numbers(path: Path, number: int, fields: list[bytes]) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            return np.asarray_chkfinite(list(map(float, fields)), np.float32)
    except ValueError:
        raise InputError(
            f"Line {number:,} of {path} has a value that is no finite number. "
            "Write numbers as in -0.25 or 1e-3, or remove the line."
        ) from None


def _shown(fields: list[bytes]) -> str:
    return repr(b" ".join(fields).decode()[:40])
