"""Emoji and emoticons as English words."""

import re
from functools import lru_cache

_PICTURE = (
    "[©®\u203c-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
    "[\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]{0,7}"
)
# One emoji at a time: a flag, a keycap, or joined pictures. On a whole text the library walks
# every character in Python, and takes quadratic time over joiners.
_EMOJI = re.compile(
    f"[\U0001f1e6-\U0001f1ff]{{2}}|[#*0-9]\ufe0f?\u20e3|{_PICTURE}(?:\u200d{_PICTURE}){{0,3}}"
)

_EMOTICONS = {
    "smile": r"[:=]-?[)\]]+|\^_?\^",
    "sad": r"[:=]-?[(\[]+(?!\w)",
    "cry": r":['’]-?\(+",
    "laugh": r"[:=]-?d+\b|\bxd+\b",
    "wink": r"(?<!&quot)(?<!&amp)(?<!&[lg]t);-?(?:\)+|d\b)",
    "playful": r"[:;=]-?p\b",
    "surprise": r":-?o\b",
    "kiss": r":-?\*(?![\w*])",
    "unsure": r"[:=]-?[/\\|](?![\w/\\])",
    "annoyed": r"-_+-",
    "heartbreak": r"(?:<|&lt;)/3+\b",
    "heart": r"(?:<|&lt;)3+\b(?![.,]\d)",
}
# A link is matched to be left whole. The lookahead spares most characters the other tries.
_EMOTICON = re.compile(
    r"(?=[-:;=^<&x])(?:://\S+|"
    + "|".join(f"(?P<{word}>{pattern})" for word, pattern in _EMOTICONS.items())
    + ")",
    re.IGNORECASE,
)


def name_emoji(text: str) -> str:
    return text if text.isascii() else _EMOJI.sub(lambda found: _named(found[0]), text)


def name_emoticons(text: str) -> str:
    return _EMOTICON.sub(lambda hit: f" {hit.lastgroup} " if hit.lastgroup else hit[0], text)


@lru_cache(maxsize=10_000)
def _named(pictures: str) -> str:
    from emoji import replace_emoji

    def words(_: str, about: dict[str, str]) -> str:
        return f" {about['en'].strip(':').replace('_', ' ').lower()} "

    return replace_emoji(pictures, words)
