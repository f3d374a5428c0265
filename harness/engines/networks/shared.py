"""Arrays that a run computes once for all its trials."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness.store.folder import digest

Arrays = dict[str, Any]


def shared(cache: Path, key: Any, compute: Callable[[], Arrays]) -> Arrays:
    """`key` is JSON that holds all that shapes the arrays."""
    path = cache / f"{digest(key)}.npz"
    if path.exists():
        with np.load(path) as arrays:
            return dict(arrays)
    computed, draft = compute(), path.with_suffix(f".{os.getpid()}.npz")
    np.savez(draft, **computed)
    draft.replace(path)
    return computed
