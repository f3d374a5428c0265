"""From labels as people wrote them to numbered classes."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from harness.data.limits import check_limit
from harness.data.names import fold, quoted, tidy
from harness.errors import InputError, suggest
from harness.suite.plural import counted
from harness.suite.schema import DataSpec

DROPPED = -1


def number_labels(
    written: pd.Series, declared: list[str], spec: DataSpec, notes: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Each row's class, or DROPPED, and the classes' names: as declared, else in natural order."""
    codes, spellings = pd.factorize(written)
    if looks_like_ids(len(spellings), len(written)):
        raise InputError(
            f"The label column {spec.label!r} has {len(spellings):,} different values in "
            f"{len(written):,} rows ({quoted(spellings[:3])}), so it looks like ids, texts or "
            "measurements. Choose the column that holds the classes."
        )
    # A source may declare "a" and "A" as two classes.
    key: Callable[[object], str] = fold if len(set(map(fold, declared))) == len(declared) else str
    commonest_first = spellings[np.argsort(-np.bincount(codes), kind="stable")]
    names: dict[str, str] = {}
    for spelling in [*declared, *commonest_first]:
        if (name := names.setdefault(key(spelling), tidy(spelling))) != tidy(spelling):
            notes.append(f"The label '{spelling}' was read as '{name}'.")

    targets = _merged_and_dropped(names, key, spec)
    classes = list(dict.fromkeys(name for name in targets.values() if name is not None))
    check_limit(f"The label column {spec.label!r}", len(classes), "classes")
    if not declared:
        classes = naturally_sorted(classes)
    number = {name: index for index, name in enumerate(classes)} | {None: DROPPED}
    labels = np.array([number[targets[key(spelling)]] for spelling in spellings])[codes]
    if dropped := int((labels == DROPPED).sum()):
        notes.append(f"Left out {counted(dropped, 'row')} labelled {quoted(spec.drop_labels)}.")
    present = [classes[label] for label in np.unique(labels) if label != DROPPED]
    if len(present) < 2:
        raise InputError(
            f"The label column {spec.label!r} gives "
            f"{f'the single class {quoted(present)}' if present else 'no class'}, and a classifier "
            "needs two. Add rows of another class, or check the column and data.drop_labels."
        )
    return labels, classes


def looks_like_ids(distinct: int, rows: int) -> bool:
    return distinct > max(10, rows / 2)


def naturally_sorted(names: Iterable[str]) -> list[str]:
    """Numbers by value, then words without regard to case, with "c2" before "c10"."""

    def order(name: str) -> tuple[float, list[str | int], str]:
        value = float(name) if re.fullmatch(r"[+-]?\d+(\.\d+)?", name) else np.inf
        parts = re.split(r"(\d{1,18})", fold(name))
        return value, [int(part) if at % 2 else part for at, part in enumerate(parts)], name

    return sorted(names, key=order)


def _merged_and_dropped(
    names: dict[str, str], key: Callable[[object], str], spec: DataSpec
) -> dict[str, str | None]:
    """By key: the label's final name, or None where it is dropped."""
    changes: list[tuple[str, str | int, str | None]] = [
        ("merge_labels", old, tidy(new)) for new, olds in spec.merge_labels.items() for old in olds
    ]
    changes += [("drop_labels", old, None) for old in spec.drop_labels]
    # A new label takes in an old one of the same name.
    renamed = {key(new): tidy(new) for new in spec.merge_labels}
    changed: dict[str, str | None] = {}
    for setting, old, new in changes:
        if key(old) not in names:
            raise InputError(
                f"data.{setting}: no row has the label '{old}'. "
                + suggest(str(old), names.values())
            )
        if changed.setdefault(key(old), new) != new:
            raise InputError(f"The label '{old}' is merged or dropped twice. List it once.")
    return {old: changed.get(old, renamed.get(old, name)) for old, name in names.items()}
