"""`bench init`."""

from collections.abc import Sequence
from pathlib import Path

from harness.suite.starter import Starter, write_starter


def init(
    data: str | Path,
    *,
    out: str | Path | None = None,
    text: str | None = None,
    label: str | None = None,
    set: Sequence[str] = (),
) -> Starter:
    """Write a commented suite for a file or folder, and return what was read from it.

    `set` gives keys of the suite's [data] table, such as "data.encoding=cp1251".
    """
    return write_starter(Path(data), Path(out) if out else None, text, label, set)
