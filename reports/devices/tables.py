"""The tables that set devices side by side."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import pandas as pd

from reports import costs, words
from reports.devices.align import Alignment, Entry, Group
from reports.devices.prices import Prices
from reports.results import distinct
from reports.stats.intervals import Estimate, ratio
from reports.tables.comparisons import ends
from reports.tables.summary import metric_name
from reports.tables.table import Column, Table

SECONDS_AN_HOUR = 3600

_COSTS = [
    costs.EPOCH_TIME,
    costs.TIME,
    costs.TRIAL_TIME,
    costs.GPU_MEMORY,
    costs.HOST_MEMORY,
    costs.ENERGY,
]


def money_text(value: float) -> str:
    """Three significant digits, as a short trial costs a small part of a cent."""
    return f"{value:.{max(2, 2 - int(f'{value:e}'.partition('e')[2]))}f}"


def times(entry: Entry) -> list[float]:
    """What a speed-up compares: the time an epoch, or the fit time of a method without epochs."""
    return entry.config.values(costs.EPOCH_TIME.read) or entry.config.values(costs.TIME.read)


def money(entry: Entry, prices: Prices) -> list[float]:
    if entry not in prices:
        return []
    return [s * prices[entry] / SECONDS_AN_HOUR for s in entry.config.values(costs.TRIAL_TIME.read)]


def devices_table(alignment: Alignment, prices: Prices, notes: Sequence[str]) -> Table:
    rows = [
        _row(group.name, entry, group.finished[:1], prices)
        for group in alignment.groups
        for entry in group.entries
    ]
    first = alignment.first
    test_rows = words.counted(len(first.truth), "test row")
    caption = (
        f"Means over seeds (± standard deviation) on {test_rows}. "
        "A speed-up is of the time an epoch (the fit time, for a method without epochs), against "
        f"the config's first row. {_money_caption(prices)}{conditions(alignment)}"
    )
    columns = [Column("config", "config"), *_columns(alignment)]
    title = f"{first.suite.name}: by config and device"
    return Table("devices", title, _frame(rows), columns, caption, notes)


def best_batches_table(alignment: Alignment, prices: Prices) -> Table | None:
    """Of configs that differ in batch size alone, each device's fastest, shared or not."""
    families: dict[frozenset, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in alignment.entries:
        if entry.config.ok and "batch_size" in entry.training:
            rest = frozenset(item for item in entry.training.items() if item[0] != "batch_size")
            families[rest][entry.run].append(entry)
    rows = []
    for by_run in families.values():
        sizes = [{entry.training["batch_size"] for entry in own} for own in by_run.values()]
        if len(by_run) > 1 and max(map(len, sizes)) > 1:
            best = [min(own, key=lambda entry: fmean(times(entry))) for own in by_run.values()]
            rows += [
                _row(e.config.name, e, best[:1], prices)
                | {"batch_size": int(e.training["batch_size"])}
                for e in best
            ]
    if not rows:
        return None
    columns = [Column("config", "config"), Column("batch_size", "batch", words.whole)]
    caption = (
        "Of configs that differ in batch size alone, the fastest on each device. Another batch "
        f"size is another training, so mind the scores. {conditions(alignment)}"
    )
    title = "Each device at its best batch size"
    return Table("best_batches", title, _frame(rows), columns + _columns(alignment), caption)


def choices_table(alignment: Alignment, prices: Prices) -> Table:
    rows = [
        {
            "config": group.name,
            **_best("fastest", group, times),
            **_best("cheapest", group, lambda entry: money(entry, prices)),
        }
        for group in alignment.groups
    ]
    columns = [Column("config", "config")]
    for name in ("fastest", "cheapest"):
        columns += [
            Column(name, name),
            Column(f"{name}_lead", "ahead by", words.ratio),
            Column(f"{name}_ties", "ties with"),
        ]
    caption = (
        "Ahead by is the next device's time or cost as a multiple of this one's. Two tie when the "
        "95% interval of their ratio holds 1."
        + ("" if prices else " Give --price for each device to find the cheapest.")
    )
    title = f"The fastest {'and the cheapest ' if prices else ''}device"
    return Table("choices", title, pd.DataFrame(rows), columns, caption)


def conditions(alignment: Alignment) -> str:
    configs = [entry.config for group in alignment.groups for entry in group.entries]
    facts = {
        "Engine": distinct(config.engine for config in configs),
        "Precision": distinct(config.precision for config in configs),
    }
    return " ".join(f"{name}: {words.listed(found)}." for name, found in facts.items() if found)


def _best(name: str, group: Group, spent: Callable[[Entry], list[float]]) -> dict[str, Any]:
    ranked = sorted(filter(spent, group.finished), key=lambda entry: fmean(spent(entry)))
    # One price among several devices shows nothing.
    if len(ranked) < min(2, len(group.finished)):
        ranked = []
    ratios = {entry.place: ratio(spent(entry), spent(ranked[0])) for entry in ranked[1:]}
    return {
        name: ranked[0].place if ranked else None,
        f"{name}_lead": next((found.value for found in ratios.values()), None),
        f"{name}_ties": "; ".join(place for place, found in ratios.items() if found.may_be(1))
        or None,
    }


def _row(name: str, entry: Entry, first: Sequence[Entry], prices: Prices) -> dict[str, Any]:
    config, spent = entry.config, money(entry, prices)
    speedup = None
    if config.ok:
        speedup = Estimate(1.0) if entry in first else ratio(times(first[0]), times(entry))
    return {
        "config": name,
        "device": entry.place,
        "run": entry.run,
        "engine": config.engine,
        "precision": config.precision,
        "seeds_ok": len(config.ok),
        "seeds_failed": len(config.failed),
        "score": config.mean(entry.results.score),
        "score_sd": config.sd(entry.results.score),
        **ends("speedup", speedup),
        **{cost.column: config.mean(cost.read) for cost in _COSTS},
        "memory_source": config.described(lambda trial: trial.usage.memory_source),
        "price_per_hour": prices.get(entry),
        "trial_cost": fmean(spent) if spent else None,
    }


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    data = pd.DataFrame(rows)
    sizes = [costs.GPU_MEMORY.column, costs.HOST_MEMORY.column]
    data[sizes] = data[sizes].astype(float).round().astype("Int64")
    return data


def _columns(alignment: Alignment) -> list[Column]:
    on_gpu = any(results.on_gpu for results in alignment.runs.values())
    return [
        Column("device", "device"),
        Column("seeds_ok", "seeds", words.count, spare=2),
        Column("epoch_s", "epoch time", words.seconds),
        Column("fit_s", costs.TIME.title, words.seconds, spare=1),
        Column(
            "speedup",
            "speed-up (95%\u00a0interval)",
            words.ratio,
            interval=("speedup_low", "speedup_high"),
        ),
        Column("peak_device_bytes", costs.GPU_MEMORY.title, words.size),
        Column("peak_host_bytes", costs.HOST_MEMORY.title, words.size, spare=int(on_gpu)),
        Column("energy_j", "energy", words.joules),
        Column("score", metric_name(alignment.first), words.score, sd="score_sd"),
        Column("trial_cost", "trial cost", money_text),
    ]


def _money_caption(prices: Prices) -> str:
    return "A trial's cost is its whole process's time at the price given. " if prices else ""
