"""Text cleaning: small named steps, and presets that list them."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from harness.errors import suggest

# Each pattern can start only at a fixed prefix or a word's edge, so none is quadratic.
LINK = re.compile(r"(?:https?://|\bwww\.)\S+", re.IGNORECASE)
MENTION = re.compile(r"@(?<!\w@)\w+")


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS - {"no", "nor", "not"})


def _drop_stop_words(text: str) -> str:
    stop_words = _stop_words()
    return " ".join([word for word in text.split() if word.lower() not in stop_words])


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _replace(pattern: str | re.Pattern[str], replacement: str) -> Callable[[str], str]:
    return partial(re.compile(pattern).sub, replacement)


STEPS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "mask_links": _replace(LINK, "http"),
    "mask_mentions": _replace(MENTION, "@user"),
    "drop_links": _replace(LINK, " "),
    "drop_mentions": _replace(MENTION, " "),
    "drop_hashtags": _replace(r"#\w+", " "),
    "drop_retweet_marks": _replace(r"(?i)\b[rq]t\b", " "),
    "drop_ordinals": _replace(r"(?i)\b\d+(?:st|nd|rd|th)\b", " "),
    "expand_not": _replace(r"(?i)n['’]t\b", " not"),
    "letters_only": _replace(r"[^a-zA-Z ]+", " "),
    "drop_stop_words": _drop_stop_words,
    "collapse_spaces": _collapse_spaces,
}

PRESETS: dict[str, tuple[str, ...]] = {
    "none": (),
    "tweet": ("mask_links", "mask_mentions", "collapse_spaces"),
    "bag_of_words": (
        "lower",
        "drop_links",
        "drop_mentions",
        "drop_hashtags",
        "drop_retweet_marks",
        "drop_ordinals",
        "expand_not",
        "letters_only",
        "drop_stop_words",
    ),
}


def steps_of(cleaning: str | Sequence[str]) -> tuple[str, ...]:
    """The steps of a preset, of one step, or of a list of either, in order."""
    steps: list[str] = []
    for name in [cleaning] if isinstance(cleaning, str) else cleaning:
        if name not in PRESETS and name not in STEPS:
            raise ValueError(
                f"'{name}' is no cleaning preset or step. {suggest(name, [*PRESETS, *STEPS])}"
            )
        steps += PRESETS.get(name, (name,))
    return tuple(steps)


def clean(texts: list[str], cleaning: str | Sequence[str]) -> list[str]:
    cleaned = iter(texts)
    for step in steps_of(cleaning):
        cleaned = map(STEPS[step], cleaned)
    return list(cleaned)
