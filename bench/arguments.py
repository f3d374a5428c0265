"""Arguments that several commands check alike."""

from harness.errors import InputError


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 < tolerance < 1:
        raise InputError(
            f"--tolerance {tolerance:g} is out of range. Give a loss of score above 0 and below 1: "
            "0.01 is one point."
        )
