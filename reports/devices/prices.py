"""`--price DEVICE=PRICE`: what an hour costs on each device."""

import re
from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path

from harness.errors import InputError
from reports import words
from reports.devices.align import Entry
from reports.results import distinct

Prices = dict[Entry, float]


def parse(written: Sequence[str] | Mapping[str, float]) -> list[tuple[str, float]]:
    if isinstance(written, Mapping):
        written = [f"{name}={price}" for name, price in written.items()]
    prices = []
    for text in written:
        name, _, number = text.rpartition("=")
        try:
            price = float(number)
        except ValueError:
            price = 0
        if not (name.strip() and isfinite(price) and price > 0):
            raise InputError(
                f"Cannot read --price {text}. Write a device and its price an hour as a plain "
                "number above 0, with a point and no currency: H100=2.49."
            )
        prices.append((name.strip(), price))
    return prices


def assign(prices: Sequence[tuple[str, float]], entries: Sequence[Entry]) -> Prices:
    assigned: Prices = {}
    for name, price in prices:
        for entry in _named(name, entries):
            if assigned.setdefault(entry, price) != price:
                raise InputError(f"{entry.place} has two prices. Give it one.")
    return assigned


def _named(name: str, entries: Sequence[Entry]) -> list[Entry]:
    """By a device's whole name, whole words of one device's name, or a run's folder."""
    wanted = _words(name)
    if whole := [entry for entry in entries if _words(entry.device) == wanted]:
        return whole
    found = [e for e in entries if wanted <= _words(e.device) | {e.trial.hardware.device}]
    devices = distinct(entry.device for entry in found)
    if wanted and len(devices) == 1:
        return found
    if of_run := [e for e in entries if name == e.run or Path(name) == e.results.folder.path]:
        return of_run
    among = devices or distinct(entry.device for entry in entries)
    raise InputError(
        f"--price {name}=... matches {'more than one' if wanted and devices else 'no'} device. "
        f"Give whole words of one of {words.listed(map(repr, among), most=20)}, or a run's folder."
    )


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))
