"""Arguments that several commands check alike."""

from collections.abc import Sequence

from harness.errors import InputError, suggest
from harness.suite.overrides import matches


def listed(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def chosen(names: Sequence[str], only: Sequence[str], where: str) -> list[str]:
    """The config names that `--only` leaves."""
    for pattern in listed(only):
        if not any(matches(name, pattern) for name in names):
            raise InputError(
                f"--only {pattern} matches no config in {where}. {suggest(pattern, names)}"
            )
    return [name for name in names if any(matches(name, p) for p in listed(only) or ["*"])]


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 < tolerance < 1:
        raise InputError(
            f"--tolerance {tolerance:g} is out of range. Give a loss of score above 0 and below 1: "
            "0.01 is one point."
        )
