"""Which configs of several runs are the same training, and on which device each ran."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.store.changes import changes
from harness.store.records import Trial
from reports import words
from reports.gate.facts import settings_of
from reports.results import Config, Results, device_name, distinct, trained
from reports.tables.summary import metric_name

EXECUTION = ("precision", "engine", "compile", "padding")
"""Settings for how the same training is computed."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One config in one run."""

    results: Results
    config: Config
    run: str
    place: str
    """The device's name, or where runs share a device the run's too."""

    @property
    def trial(self) -> Trial:
        return _first_trial(self.config)

    @property
    def device(self) -> str:
        return device_name(self.trial.hardware)

    @cached_property
    def training(self) -> dict[str, str]:
        settings = settings_of(self.trial)
        if settings.get("padding") == "grouped":  # unlike other padding, it changes the batches
            settings["batches"] = "grouped by length"
        return {key: value for key, value in settings.items() if key not in EXECUTION}


@dataclass(frozen=True, eq=False)
class Group:
    """The same training, in one run or more."""

    name: str
    entries: list[Entry]

    @property
    def finished(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.config.ok]


class Alignment:
    def __init__(self, runs: Sequence[Results]) -> None:
        self.runs = dict(zip(_run_names([run.folder.path for run in runs]), runs, strict=True))
        _check_same_task(self.runs)
        self.entries = _entries(self.runs)
        every = _groups(self.entries)
        self.groups = _named_apart([group for group in every if len(group.entries) > 1])
        alone = [group.entries[0] for group in every if len(group.entries) == 1]
        self.left_out = [*_why_alone(alone, self.entries), *_never_trained(self.runs)]
        if not any(len(group.finished) > 1 for group in self.groups):
            raise InputError(
                "No config has finished with the same training settings in two of these runs. "
                + "".join(f"{reason} " for reason in self.left_out[:4])
                + "Run the same suite on each machine."
            )

    @property
    def first(self) -> Results:
        return next(iter(self.runs.values()))


def _first_trial(config: Config) -> Trial:
    return (config.ok or config.failed)[0]


def _run_names(paths: list[Path]) -> list[str]:
    """The shortest ends of their paths that tell the runs apart."""
    if len(paths) < 2:
        raise InputError("Give two run folders or more to compare.")
    parts = [path.resolve().parts for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(names := [Path(*each[-depth:]).as_posix() for each in parts])) == len(paths):
            return names
    raise InputError("The same run folder is given twice. Give each once.")


def _check_same_task(runs: dict[str, Results]) -> None:
    (first_name, first), *others = runs.items()
    for name, other in others:
        if other.run.data != first.run.data:
            sizes = [
                "/".join(f"{s.rows:,}" for s in run.folder.audit(run.run.data).splits.values())
                for run in (first, other)
            ]
            how = "other texts or labels" if sizes[0] == sizes[1] else " against ".join(sizes)
            raise InputError(
                f"{first_name} and {name} were run on different data (train/validation/test rows: "
                f"{how}). Run them with the same source and the same [data] settings."
            )
        if metric_name(other) != metric_name(first):
            raise InputError(
                f"{first_name} picked its epochs by {metric_name(first)}, and {name} by "
                f"{metric_name(other)}. Run them with the same metric."
            )


def _has_costs(config: Config) -> bool:
    return bool(config.ok or config.failed) and trained(_first_trial(config))


def _entries(runs: dict[str, Results]) -> list[Entry]:
    found = []
    runs_on = defaultdict(set)
    for run, results in runs.items():
        for config in filter(_has_costs, results.configs):
            devices = distinct(device_name(t.hardware) for t in config.ok or config.failed[:1])
            if len(devices) > 1:
                raise InputError(
                    f"'{config.name}' in {run} has trials from {words.listed(devices)}. "
                    "Run the suite again on one device."
                )
            runs_on[devices[0]].add(run)
            found.append((results, config, run, devices[0]))
    return [
        Entry(results, config, run, device if len(runs_on[device]) == 1 else f"{device} [{run}]")
        for results, config, run, device in found
    ]


def _groups(entries: list[Entry]) -> list[Group]:
    """By settings and name; then by settings alone, where that leaves no doubt."""
    named: dict[tuple[frozenset, str], Group] = {}
    for entry in entries:
        key = frozenset(entry.training.items()), entry.config.name
        named.setdefault(key, Group(entry.config.name, [])).entries.append(entry)
    alike = defaultdict(list)
    for (settings, _), group in named.items():
        alike[settings].append(group)
    merged = []
    for groups in alike.values():
        members = sorted((e for group in groups for e in group.entries), key=entries.index)
        if len({entry.run for entry in members}) == len(members):
            merged.append(Group(" = ".join(group.name for group in groups), members))
        else:
            merged += groups
    return sorted(merged, key=lambda group: entries.index(group.entries[0]))


def _named_apart(groups: list[Group]) -> list[Group]:
    """Two pairs of runs can give one name to two trainings."""
    names = [group.name for group in groups]
    return [
        Group(f"{g.name} [as in {g.entries[0].run}]", g.entries) if names.count(g.name) > 1 else g
        for g in groups
    ]


def _why_alone(alone: list[Entry], entries: list[Entry]) -> Iterator[str]:
    names = defaultdict(list)
    for entry in alone:
        reason = "no other run has trials with its settings"
        for other in entries:
            if other.config.name == entry.config.name and other is not entry:
                differences = ", ".join(changes(other.training, entry.training))
                reason = f"it differs from that of {other.run} in {differences}"
                break
        names[entry.run, reason].append(entry.config.name)
    for (run, reason), configs in names.items():
        yield f"Left out {words.listed(configs, most=50)} of {run}: {reason}."


def _never_trained(runs: dict[str, Results]) -> Iterator[str]:
    for run, results in runs.items():
        if names := [config.name for config in results.configs if not _has_costs(config)]:
            yield f"Left out {words.listed(names, most=50)} of {run}: not trained there."
