"""What `datasets` reads: the hub, a local copy in its layout, and `save_to_disk` folders."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub
from huggingface_hub.errors import RepositoryNotFoundError

from harness.data.limits import check_limit
from harness.data.records import read_arrow
from harness.data.table import Table
from harness.errors import InputError


def read_hub(source: str, subset: str | None) -> dict[str, Table]:
    with _explained(source), _cache_if_unreachable(source):
        builder = datasets.load_dataset_builder(source, subset)
        if builder.name == "csv":  # or a text or label that reads "NA" would be missing
            builder = datasets.load_dataset_builder(source, subset, na_filter=False)
        for name, split in (builder.info.splits or {}).items():
            check_limit(f"The split '{name}'", split.num_examples or 0, "rows")
        builder.download_and_prepare()
        splits = builder.as_dataset()
    return _tables(splits)


def read_saved(folder: Path) -> dict[str, Table]:
    with _explained(str(folder)):
        saved = datasets.load_from_disk(str(folder))
    return _tables(saved if isinstance(saved, dict) else {"train": saved})


def _tables(splits: dict[str, Any]) -> dict[str, Table]:
    tables = {}
    for name, split in splits.items():
        check_limit(f"The split '{name}'", len(split), "rows")
        if len(split):
            batches = split.with_format("arrow").iter(10_000)
            tables[str(name)] = read_arrow(f"The split '{name}'", batches, split.features.to_dict())
    return tables


@contextmanager
def _cache_if_unreachable(source: str) -> Iterator[None]:
    """Asks the hub once. `datasets` would try again for up to a minute before using its cache."""
    was_offline, cause = datasets.config.HF_HUB_OFFLINE, None
    try:
        if not Path(source).is_dir():
            with suppress(RepositoryNotFoundError):  # `datasets` explains this one well
                huggingface_hub.dataset_info(source, timeout=8)
    except Exception as error:
        datasets.config.HF_HUB_OFFLINE, cause = True, error
    try:
        yield
    except ConnectionError as error:
        raise ConnectionError(f"the hub cannot be reached ({cause or error})") from None
    finally:
        datasets.config.HF_HUB_OFFLINE = was_offline


@contextmanager
def _explained(source: str) -> Iterator[None]:
    """The library has no common error class, and its HTTP client's errors come through it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split("Example of usage")[0].split())[:300].rstrip(".")
        if "config" in cause.lower() and isinstance(error, ValueError):
            remedy = "Choose one with data.subset."
        elif Path(source).is_dir():
            remedy = "Give a data file, or a folder with train and test files, with --data PATH."
        else:
            remedy = "Check the name and the connection, or give a local copy with --data PATH."
        raise InputError(f"Cannot load the data set '{source}': {cause}. {remedy}") from None
