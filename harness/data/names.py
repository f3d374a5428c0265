"""Names as people type them: of columns, labels, groups and splits."""

import re
from collections.abc import Iterable
from unicodedata import normalize

# 1.0 from a float column, 1,0 from a European spreadsheet, 1.00E+00 from a number format.
_DECIMAL = re.compile(r"-?(?!0\d)\d{1,15}(?:(?:\.\d+)?(?:[eE][+-]\d\d)?|,00?)")
# A zero-width space from a web page, and a byte-order mark where two files were joined.
_INVISIBLE = dict.fromkeys([0x200B, 0xFEFF])


def tidy(name: object) -> str:
    """The name with single spaces, and a whole number without its point."""
    text = " ".join(str(name).translate(_INVISIBLE).split())
    if _DECIMAL.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def fold(name: object) -> str:
    """What two spellings of one name have in common."""
    return tidy(normalize("NFKC", str(name))).casefold()


def quoted(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, cut short where they are long or many."""
    texts = [str(name) for name in names]
    shown = [repr(text if len(text) <= 40 else text[:39] + "…") for text in texts[:most]]
    return ", ".join(shown) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
