"""`bench init`."""

from pathlib import Path

from harness.suite.starter import Starter, write_starter


def init(
    data: str | Path,
    *,
    out: str | Path | None = None,
    text: str | None = None,
    label: str | None = None,
) -> Starter:
    """Write a commented suite for a file or folder, and return what was read from it."""
    return write_starter(Path(data), Path(out) if out else None, text, label)
