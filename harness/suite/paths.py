"""Values that name either a path or something on the hub."""

import os
import re
from pathlib import Path
from typing import Any

# Not by importing `suites`, which would find a user's own folder of that name first.
BUILT_IN = Path(__file__).parents[2] / "suites"
HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
FILE_ENDING = re.compile(r"\.(csv|tsv|txt|jsonl?|parquet|xlsx|gz)$", re.IGNORECASE)


def locate(value: Any, base: Path) -> Any:
    """A path made absolute, or a hub name as it is."""
    if isinstance(value, list):
        return [locate(each, base) for each in value]
    if not isinstance(value, str | Path) or not value:
        return value
    value = str(value)
    path = base / os.path.expanduser(value)
    on_hub = (
        HUB_NAME.fullmatch(value) and not FILE_ENDING.search(value) and not os.path.exists(path)
    )
    return value if on_hub else os.path.abspath(path)
