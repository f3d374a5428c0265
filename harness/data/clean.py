"""Text cleaning: small named steps, and presets that list them."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from unicodedata import normalize

import regex

from harness.data.emoji_names import name_emoji, name_emoticons
from harness.errors import suggest

# Each pattern can start only at a fixed prefix or a word's edge, so none is quadratic.
LINK = re.compile(r"(?:https?://|\bwww\.)\S+", re.IGNORECASE)
MENTION = re.compile(r"@(?<!\w@)\w+")
# In pieces, since normalising a run of accents takes quadratic time.
_NOT_ASCII = re.compile(r"[^\x00-\x7f]{1,100}")
_ACCENTS = re.compile("[\u0300-\u036f]+")
# Unlike `re`, it counts a vowel sign as part of its word.
_WORD = regex.compile(r"[\p{L}\p{N}_]\w*(?:['’]\w+)*|<(?:USER|URL)>")
_WORD_START = re.compile(r"\b(?=\w)(?<!<)(?<!\w['’])")
_NEGATED = re.compile(
    r"\b((?:no|not|nor|never|neither|none|nobody|nothing|nowhere|cannot|\w+n['’]t"
    r"|(?:ai|are|ca|could|did|do|does|had|has|have|is|should|was|were|wo|would)nt)\b(?:['’]\w+)*)([^.,:;!?]*)",
    re.IGNORECASE,
)


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS - {"no", "nor", "not"})


def _drop_stop_words(text: str) -> str:
    stop_words = _stop_words()
    return " ".join([word for word in text.split() if word.lower() not in stop_words])


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _plain_characters(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        return normalize("NFC", _ACCENTS.sub("", normalize("NFKD", found[0]))).replace("’", "'")

    return text if text.isascii() else _NOT_ASCII.sub(plain, text)


def _mark_negation(text: str) -> str:
    return _NEGATED.sub(lambda found: found[1] + _WORD_START.sub("NOT_", found[2]), text)


def _drop_punctuation(text: str) -> str:
    return " ".join(_WORD.findall(text))


def _replace(pattern: str | re.Pattern[str], replacement: str) -> Callable[[str], str]:
    return partial(re.compile(pattern).sub, replacement)


STEPS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "plain_characters": _plain_characters,
    "mask_links": _replace(LINK, "http"),
    "mask_mentions": _replace(MENTION, "@user"),
    "tag_links": _replace(LINK, "<URL>"),
    "tag_mentions": _replace(MENTION, "<USER>"),
    "drop_links": _replace(LINK, " "),
    "drop_mentions": _replace(MENTION, " "),
    "drop_hashtags": _replace(r"#\w+", " "),
    "drop_hash_signs": _replace("#", " "),
    "drop_html_entities": _replace(r"&#?\w+;", " "),
    "drop_retweet_marks": _replace(r"(?i)\b[rq]t\b", " "),
    "drop_ordinals": _replace(r"(?i)\b\d+(?:st|nd|rd|th)\b", " "),
    "name_emoji": name_emoji,
    "name_emoticons": name_emoticons,
    "shorten_repeats": _replace(r"(\D)\1\1+", r"\1\1"),
    "mark_negation": _mark_negation,
    "drop_punctuation": _drop_punctuation,
    "expand_not": _replace(r"(?i)n['’]t\b", " not"),
    "letters_only": _replace(r"[^a-zA-Z ]+", " "),
    "drop_stop_words": _drop_stop_words,
    "collapse_spaces": _collapse_spaces,
}
# Their tables of emoji, letters and stop words change between versions.
_LIBRARIES = {"name_emoji": "emoji", "drop_punctuation": "regex", "drop_stop_words": "scikit-learn"}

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
    "emoji_words": ("name_emoji", "name_emoticons", "collapse_spaces"),
    "marked_negation": (
        "plain_characters",
        "lower",
        "tag_links",
        "tag_mentions",
        "name_emoji",
        "shorten_repeats",
        "drop_hash_signs",
        "mark_negation",
        "drop_punctuation",
    ),
    "plain_words": (
        "lower",
        "drop_links",
        "drop_mentions",
        "drop_html_entities",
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


def libraries_of(cleaning: str | Sequence[str]) -> list[str]:
    return [_LIBRARIES[step] for step in steps_of(cleaning) if step in _LIBRARIES]


def load_libraries(cleaning: str | Sequence[str]) -> None:
    """A step imports at its first use, which can take longer than a small model trains."""
    for step in steps_of(cleaning):
        STEPS[step]("🙂")


def clean(texts: list[str], cleaning: str | Sequence[str]) -> list[str]:
    cleaned = iter(texts)
    for step in steps_of(cleaning):
        cleaned = map(STEPS[step], cleaned)
    return list(cleaned)
