"""A text file's bytes as text."""

import gzip
import io
from pathlib import Path

import chardet

from harness.data.limits import check_limit, limit
from harness.errors import InputError

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_WESTERN = ["cp1252", "latin-1"]


def open_text(path: Path, encoding: str | None) -> tuple[io.TextIOWrapper, list[str]]:
    """The text with every kind of line end as "\\n", and a note if its encoding is a guess."""
    check_limit(path.name, path.stat().st_size, "bytes")
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        data = file.read(limit("bytes") + 1)
    check_limit(path.name, len(data), "bytes")
    notes = []
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_UNICODE + _WESTERN)
        if not (encoding := found["encoding"]):
            raise InputError(f"{path.name} is not text. Save it as CSV in UTF-8.")
        if not encoding.lower().startswith("utf") and not data.isascii():
            notes.append(
                f"{path.name} is not UTF-8 and was read as {encoding}. "
                "If its letters look wrong, set data.encoding."
            )
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding), notes
    except LookupError:
        raise InputError(
            f"data.encoding: '{encoding}' is unknown. Give a name such as 'utf-8' or 'cp1251'."
        ) from None
