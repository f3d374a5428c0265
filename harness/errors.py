"""The errors that users see as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad input. The message names the cause and the remedy; the command exits with 2."""


def suggest(word: str, known: Iterable[str]) -> str:
    """One sentence that names the nearest of `known`, or lists them when none is near."""
    choices = sorted(known)
    if nearest := get_close_matches(word, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}."
