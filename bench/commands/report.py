"""`bench report`."""

from collections.abc import Sequence
from pathlib import Path

from harness.store.folder import RunFolder
from reports.build import Report, build_report


def report(
    run: str | Path, *, errors: Sequence[str] = (), rules: str | Path | None = None
) -> Report:
    """Rebuild a run's report from its folder alone.

    `errors` are names or globs of the configs whose errors are analysed (by default all), and
    `rules` is a file that replaces the built-in rules for the causes of errors.
    """
    return build_report(RunFolder(run), error_configs=errors, rules=rules)
