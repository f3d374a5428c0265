"""The most data that is read. Past these, a source is refused before it fills the memory."""

from harness.errors import InputError

LIMITS = {
    "bytes": (2_000_000_000, "Save a sample of its rows, or only the columns that you need."),
    "rows": (5_000_000, "Save a sample of its rows."),
    "columns": (1_000, "Save only the columns that you need."),
    "characters": (1_000_000, "Shorten it: a model reads only its first `max_length` tokens."),
    "classes": (1_000, "Check data.label, or use data.merge_labels."),
}


def limit(unit: str) -> int:
    return LIMITS[unit][0]


def check_limit(subject: str, count: int, unit: str) -> None:
    most, remedy = LIMITS[unit]
    if count > most:
        raise InputError(f"{subject} has more than {most:,} {unit}, which is the limit. {remedy}")
