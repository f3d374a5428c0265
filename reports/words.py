"""Numbers and lists as a reader sees them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from harness.suite.plural import counted as counted

NOT_MEASURED = ""

METRIC_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "macro_recall": "macro-recall",
    "macro_precision": "macro-precision",
    "mcc": "MCC",
}


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    if value == 0:
        return "0"
    return f"{value:#.3g}" if 0.001 <= abs(value) < 99.95 else f"{value:,.0f}"


def _scaled(value: float, units: Sequence[tuple[float, str]]) -> str:
    size, unit = next((pair for pair in reversed(units) if value >= pair[0]), units[0])
    return f"{figure(value / size)}{unit}"


def seconds(value: float) -> str:
    if value < 120:
        return _scaled(value, [(1e-3, " ms"), (1, " s")])
    return f"{figure(value / 60)} min" if value < 7200 else f"{figure(value / 3600)} h"


def size(value: float) -> str:
    return _scaled(value, [(2**10, " KiB"), (2**20, " MiB"), (2**30, " GiB")])


def joules(value: float) -> str:
    return _scaled(value, [(1, " J"), (1e3, " kJ"), (1e6, " MJ")])


def count(value: float) -> str:
    return f"{value:.0f}" if value < 1000 else _scaled(value, [(1e3, "k"), (1e6, "M"), (1e9, "B")])


def score(value: float) -> str:
    return f"{value:.4f}"


def difference(value: float) -> str:
    return f"{value:+z.4f}"


def share(value: float) -> str:
    return f"{value:.1%}"


def ratio(value: float) -> str:
    return f"{value:.2f}×" if value >= 0.1 else f"{value:.2g}×" if value >= 1e-4 else "<0.0001×"


def listed(names: Iterable[object], most: int = 6) -> str:
    """'a, b and c'; past `most` names, 'a, b and 7 more'."""
    shown = [str(name) for name in names]
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def settings(values: Mapping[str, object]) -> str:
    return ", ".join(
        f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in values.items()
    )


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def whole(value: float) -> str:
    return f"{value:,.0f}"


def points(value: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{100 * value:+z.1f}"


def p_value(value: float, equals: str = "") -> str:
    return "< 0.001" if value < 0.001 else f"{equals}{value:.3f}"


def one_line(text: str) -> str:
    """Without line breaks or control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)
