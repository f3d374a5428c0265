"""From a source's name to its tables. Each reader is imported when it is needed."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.data.files import DATA_SUFFIXES, format_of, read_file
from harness.data.names import quoted
from harness.data.split_names import choose_splits
from harness.data.table import Table
from harness.data.tweeteval import read_tweeteval
from harness.errors import InputError
from harness.suite.schema import Column, DataSpec


def read_source(spec: DataSpec, wanted: Sequence[Column]) -> tuple[dict[str, Table], list[str]]:
    """The tables by split, and notes. A source without splits gives train alone.

    `wanted` tells where a file's header is; with no columns, its place is guessed.
    """
    tables = _read_tables(spec, wanted)
    if not tables:
        raise InputError(f"{spec.source} has no rows. Give other data with --data PATH.")
    # With one table, split_names speaks of the values of its split column.
    chosen = choose_splits(tables, spec) if len(tables) > 1 else {"train": next(iter(tables))}
    notes = [note for name in chosen.values() for note in tables[name].notes]
    if unused := [name for name in tables if name not in chosen.values()]:
        notes.append(f"Not used as a split: {quoted(unused)}.")
    return {split: tables[name] for split, name in chosen.items()}, notes


def _read_tables(spec: DataSpec, wanted: Sequence[Column]) -> dict[str, Table]:
    path = Path(spec.source)
    if path.is_file():
        return read_file(path, spec, wanted)
    if path.is_dir():
        if (path / "mapping.txt").is_file() and any(path.glob("*_text.txt")):
            return read_tweeteval(path)
        if (path / "dataset_dict.json").is_file() or (path / "state.json").is_file():
            from harness.data.hub import read_saved

            return read_saved(path)
        if not (_has_card(path) or _has_shards(path)):
            return _read_folder(path, spec, wanted)
    elif spec.origin:
        origin = spec.origin.rstrip(". ")
        raise InputError(f"{path.name} is not here. {origin}. Download it, and give --data PATH.")
    elif path.is_absolute() or format_of(path) in DATA_SUFFIXES:
        raise InputError(f"{path} does not exist. Correct data.source, or give --data PATH.")
    from harness.data.hub import read_hub

    return read_hub(spec.source, None if path.is_dir() and not _has_card(path) else spec.subset)


def _has_card(folder: Path) -> bool:
    """A data set card as on the hub, which lists the subsets."""
    card = folder / "README.md"
    return card.is_file() and bool(re.search(rb"(?m)^(configs|dataset_info):", card.read_bytes()))


def _has_shards(folder: Path) -> bool:
    return any(folder.glob("*-of-0*")) or any(folder.glob("data/*-of-0*"))


def _read_folder(folder: Path, spec: DataSpec, wanted: Sequence[Column]) -> dict[str, Table]:
    files = {
        path.name: path
        for path in sorted(folder.iterdir())
        # Systems and spreadsheet programs leave files that begin with these.
        if format_of(path) in DATA_SUFFIXES and not path.name.startswith((".", "~$"))
    }
    if not files:
        raise InputError(
            f"{folder} holds no data file. Give a file, or a folder with files such as train.csv "
            "and test.csv, with --data PATH."
        )
    if len(files) == 1:
        return read_file(next(iter(files.values())), spec, wanted)
    chosen = choose_splits(files, spec)
    tables = {}
    for name in chosen.values():
        tables[name], *others = read_file(files[name], spec, wanted).values()
        if others:
            raise InputError(f"{name} has a sheet for each split. Give the file, not its folder.")
    if unused := [name for name in files if name not in tables]:
        tables[chosen["train"]].notes.append(f"Not used as a split: {quoted(unused)}.")
    return tables
