"""Ways in which a search for settings can mislead a verdict."""

from collections import defaultdict
from collections.abc import Iterator

from reports import words
from reports.results import Config, Results, trained


def at_the_edge(config: Config, metric: str) -> Iterator[str]:
    """A better value may lie beyond those tried."""
    picked = next((tried for tried in config.search if tried.picked), None)
    if picked is None:
        return
    as_good = [tried for tried in config.search if tried.score(metric) == picked.score(metric)]
    for key, value in picked.values.items():
        numbers = [tried.values.get(key) for tried in config.search]
        if not all(type(number) in (int, float) for number in numbers):
            continue
        if any(tried.values[key] != value for tried in as_good):
            continue
        ordered = sorted(tried.values[key] for tried in config.search)
        # Nothing lies below a rate of 0 or a count of 1.
        has_floor = value == 0 or (type(value) is int and value == 1)
        if value == ordered[-1] or (value == ordered[0] and not has_floor):
            end, beyond = ("highest", "higher") if value == ordered[-1] else ("lowest", "lower")
            yield (
                f"{config.name} picked {words.settings({key: value})}, the {end} value tried. "
                f"Add a {beyond} one to tune.{key}."
            )


def unequal(results: Results) -> Iterator[str]:
    """More candidates give a config more chances."""
    names = defaultdict(list)
    for config in results.finished:
        if config.settings and trained(config.ok[0]):
            names[len(config.search)].append(config.name)
    if len(names) > 1:
        shares = [
            f"{words.counted(count, 'candidate') if count else 'none'} for "
            f"{words.listed(names[count])}"
            for count in sorted(names, reverse=True)
        ]
        yield f"The searches were unequal, which favours the larger: {'; '.join(shares)}."
