"""Files on their way to or from a node, in parcels small enough for one call."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from harness.errors import InputError
from harness.store.folder import files_under, input_files

PARCEL_BYTES = 16 * 2**20

Parcel = list[tuple[str, bytes]]
"""Each part is to be appended to the file of that name."""


def files_of(path: Path, name: str) -> dict[str, Path]:
    """A file, or all in a folder, by where each lies once `path` is called `name`."""
    return _named(files_under(path), path, name)


def inputs_of(path: Path, name: str) -> dict[str, Path]:
    return _named(input_files(path), path, name)


def _named(files: Iterable[Path], path: Path, name: str) -> dict[str, Path]:
    return {Path(name, file.relative_to(path)).as_posix(): file for file in files}


def pack(files: Mapping[str, Path]) -> Iterator[Parcel]:
    parcel: Parcel = []
    room = PARCEL_BYTES
    for name, file in files.items():
        with file.open("rb") as opened:
            while True:
                parcel.append((name, part := opened.read(room)))
                if room := room - len(part):
                    break
                yield parcel
                parcel, room = [], PARCEL_BYTES
    if parcel:
        yield parcel


def unpack(parcel: Iterable[tuple[str, bytes]], folder: Path) -> None:
    for name, part in parcel:
        if not (file := folder / name).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"A file named {name!r} came through Ray, and would leave its folder.")
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as opened:
            opened.write(part)
