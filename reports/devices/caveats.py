"""What differs between runs besides the device."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from reports import words
from reports.devices.align import EXECUTION, Alignment, Entry, Group
from reports.devices.prices import Prices
from reports.gate.change import Change
from reports.gate.facts import settings_of
from reports.notices import notices
from reports.results import distinct
from reports.stats.intervals import TAIL


def caveats(alignment: Alignment, prices: Prices) -> list[str]:
    return [
        *alignment.left_out,
        *_other_differences(alignment.groups),
        *_score_gaps(alignment.groups),
        *_unpriced(alignment.groups, prices),
        *_of_each_run(alignment),
    ]


def _facts(entry: Entry) -> dict[str, str | None]:
    settings, config = settings_of(entry.trial), entry.config
    facts = {key: settings.get(key) for key in EXECUTION} | {
        "precision": config.precision,
        "engine": config.engine,
        "the way memory was measured": config.described(lambda t: t.usage.memory_source),
        "the way energy was measured": config.described(lambda t: t.usage.energy_source),
    }
    return facts | {f"the version of {name}": v for name, v in entry.trial.versions.items()}


def _other_differences(groups: list[Group]) -> Iterator[str]:
    holders = defaultdict(list)
    for group in groups:
        facts = {entry.run: _facts(entry) for entry in group.finished}
        for key in dict.fromkeys(key for own in facts.values() for key in own):
            values = {run: own[key] for run, own in facts.items() if own.get(key)}
            if len(set(values.values())) > 1:
                sides = ", ".join(f"{value} in {run}" for run, value in values.items())
                holders[f"{key} differs ({sides})"].append(group.name)
    return (f"{words.listed(names)}: {text}." for text, names in holders.items())


def _score_gaps(groups: list[Group]) -> Iterator[str]:
    pairs = [(group.name, *pair) for group in groups for pair in combinations(group.finished, 2)]
    unknown = []
    for name, one, other in pairs:
        ours, theirs = (entry.config.values(entry.results.score) for entry in (one, other))
        change = Change.between(
            ours, theirs, (one.config.deterministic, other.config.deterministic)
        )
        # Bonferroni's, so that a long table does not raise a false alarm every time.
        if (gap := change.estimate(TAIL / len(pairs))).low is None:
            unknown.append(name)
        elif not gap.may_be(0) and abs(gap.value) > 1e-9:
            yield (
                f"{name}: the score in {other.run} differs from that in {one.run} by "
                f"{words.difference(gap.value)}, which is more than seed noise."
            )
    if unknown:
        yield (
            f"{words.listed(distinct(unknown))}: with one seed a side, the noise in scores and "
            "times is unknown. Run three seeds or more."
        )


def _unpriced(groups: list[Group], prices: Prices) -> Iterator[str]:
    places = distinct(e.place for group in groups for e in group.finished if e not in prices)
    if prices and places:
        yield f"No price was given for {words.listed(places)}, so the cheapest leaves that out."


def _of_each_run(alignment: Alignment) -> Iterator[str]:
    runs = defaultdict(list)
    for name, results in alignment.runs.items():
        for text in notices(results):
            runs[text].append(name)
    for text, names in runs.items():
        yield text if len(names) == len(alignment.runs) else f"In {words.listed(names)}, {text}"
