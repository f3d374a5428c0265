"""Read --device and --accelerator."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from harness.errors import InputError

_NUMBERED = "cuda:[0-9]+"


class Card(NamedTuple):
    number: int
    """As in cuda:N."""
    name: str
    uuid: str


def one_device(device: str) -> str:
    """For a command that takes no list of devices."""
    if not re.fullmatch(f"auto|cpu|cuda|{_NUMBERED}", device):
        raise InputError(f"Unknown device '{device}'. Choose auto, cpu, cuda or cuda:N.")
    return device


def gpu_numbers(device: str) -> list[int] | None:
    """None for all of them."""
    if device in ("cpu", "all"):
        return [] if device == "cpu" else None
    if not re.fullmatch(rf"auto|cuda|{_NUMBERED}(\s*,\s*{_NUMBERED})*", device):
        raise InputError(
            f"Unknown device '{device}'. Choose auto, cpu, cuda, cuda:N, a list such as "
            "cuda:0,cuda:1, or all."
        )
    numbers = [int(number) for number in re.findall(r"\d+", device)] or [0]
    if len(set(numbers)) < len(numbers):
        raise InputError(f"--device {device} names a GPU twice. List each once.")
    return numbers


def only_visible(number: int | None) -> str:
    """The CUDA_VISIBLE_DEVICES that leaves one GPU, or none."""
    if number is None:
        return ""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return str(number)
    return "".join(visible.split(",")[number : number + 1])


def share(cores: int, places: int) -> int:
    """The threads that each place gets."""
    return max(cores // max(places, 1), 1)


def is_of_kind(name: str, accelerator: str | None) -> bool:
    """By whole words, so that A10 is no A100."""
    return accelerator is None or set() < _words(accelerator) <= _words(name)


def one_kind(names: Iterable[str], accelerator: str | None, place: str) -> str:
    """The name of the device that the run is to use. `place` is who has these."""
    names = sorted(set(names))
    matching = [name for name in names if is_of_kind(name, accelerator)]
    # The whole name wins, or an RTX 3060 could not be picked beside an RTX 3060 Ti.
    matching = [name for name in matching if _words(name) == _words(accelerator or "")] or matching
    if not matching:
        raise InputError(
            f"--accelerator {accelerator} matches no device. {place} has: {'; '.join(names)}. "
            "Give words from one of these names."
        )
    if len(matching) > 1:
        raise InputError(
            f"{place} has several kinds of device ({'; '.join(matching)}), and costs are never "
            "averaged over kinds. Pick one with --accelerator and its whole name, or words that "
            "only it has. Repeat that option to compare them."
        )
    return matching[0]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))
