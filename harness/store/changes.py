"""Say how two descriptions of a trial differ."""

from collections.abc import Mapping


def changes(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    return [
        f"{key} ({before.get(key, 'unset')} -> {after.get(key, 'unset')})"
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]
