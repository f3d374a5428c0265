"""The files of a report folder. Any other file in it is the user's, and is left alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from harness.errors import InputError
from reports.tables.formats import FORMATS

_SINGLE = ["index.html", "verdict.json", "errors.csv", "disagreements.csv"]
_BESIDE_THE_PAGE = ["summary", "steps"]
_TABLES = [
    *("comparisons", "per_class", "epochs", "ranks", "mcnemar"),
    *("splits", "classes", "lengths", "truncation", "causes", "overlap"),
]
_FIGURES = [
    *(f"pareto_{cost}" for cost in ("time", "memory", "energy", "parameters", "prediction_speed")),
    *("differences", "rank", "validation", "memory_trace", "confusion", "mcnemar"),
]


def table_home(directory: Path, name: str) -> Path:
    return directory if name in _BESIDE_THE_PAGE else directory / "tables"


@contextmanager
def rewriting(directory: Path) -> Iterator[None]:
    """Remove what an earlier report wrote, so that no file can disagree with the new ones."""
    try:
        for path in _replaced(directory):
            path.unlink(missing_ok=True)
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {directory}: {error}. The trials are safe. Mend the "
            "cause or copy the run folder elsewhere, and run the command again."
        ) from None


def _replaced(directory: Path) -> Iterator[Path]:
    """All but the summary, which every report overwrites and a script may be reading."""
    yield from (directory / name for name in _SINGLE)
    for name, (suffix, _) in product(["steps", *_TABLES], FORMATS.values()):
        yield table_home(directory, name) / f"{name}{suffix}"
    for name, suffix in product(_FIGURES, (".png", ".pdf")):
        yield directory / "figures" / f"{name}{suffix}"
