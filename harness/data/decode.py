"""A text file's bytes as text."""

import gzip
import io
from pathlib import Path

import chardet

from harness.data.limits import check_limit, limit
from harness.errors import InputError

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WESTERN = ["cp1252", "iso8859-1"]
# Known only so that they do not pass for Western. They are too alike to be read on a guess.
# cp1257 is not here, because plain English too often passes for it.
_OTHERS = [
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1258", "koi8-r"),
    *("cp874", "cp932", "euc-jp", "cp949", "gb18030", "big5", "mac-roman"),
]


def open_text(path: Path, encoding: str | None) -> tuple[io.TextIOWrapper, list[str]]:
    """The text with every kind of line end as "\\n", and a note if its encoding is a guess."""
    check_limit(path.name, path.stat().st_size, "bytes")
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        data = file.read(limit("bytes") + 1)
    check_limit(path.name, len(data), "bytes")
    notes = []
    if encoding is None:
        encoding = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=_UNICODE + _WESTERN + _OTHERS,
            compat_names=False,
        )["encoding"]
        if not encoding:
            raise InputError(f"{path.name} is not text. Save it as CSV in UTF-8.")
        if encoding not in _UNICODE + _WESTERN:
            raise InputError(
                f"{path.name} is not UTF-8, and may be {encoding}. Save it as UTF-8, or name its "
                f'encoding: data.encoding = "{encoding}", or "cp1252" for a Western language.'
            )
        if encoding in _WESTERN:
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
