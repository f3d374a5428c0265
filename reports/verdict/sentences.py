"""The verdict in words."""

from collections.abc import Iterator

from reports import costs, words
from reports.notices import collapsed_seeds
from reports.results import Results, distinct
from reports.stats.intervals import Estimate
from reports.stats.margin import MOST_SEEDS
from reports.tables.summary import metric_name
from reports.verdict.choose import Choice, needs_no_gpu
from reports.verdict.compare import Comparison
from reports.verdict.flags import baseline_is_trivial

SLOW_PREDICTION = 2


def sentences(
    results: Results, comparisons: list[Comparison], choices: dict[str, Choice]
) -> list[str]:
    """The first is the decision, by time; the rest support it."""
    baseline = results.baseline
    if not baseline.ok:
        state = "failed" if baseline.failed else "has not run yet"
        return [f"No verdict: the baseline, {baseline.name}, {state}."]
    if not comparisons:
        return [f"No verdict: only the baseline, {baseline.name}, has results."]
    headline, *details = _Wording(results, comparisons, choices).sentences()
    return [headline + _caveat(results, comparisons), *details]


def _caveat(results: Results, comparisons: list[Comparison]) -> str:
    """What undoes the headline goes with it, for a reader who stops there."""
    if baseline_is_trivial(results):
        return " But a constant answer scores about as well as the baseline, so this shows little."
    if collapsed_seeds(results, results.baseline):
        return " But a seed of the baseline collapsed, which lowers the bar."
    if not any(found.seed_noise_known for found in comparisons):
        return " One seed is too few to decide."
    return ""


def what_would_settle(comparison: Comparison) -> str:
    needs = comparison.needs
    if comparison.seeds_failed:
        return f"{words.counted(comparison.seeds_failed, 'seed')} failed; mend that first."
    if not comparison.seed_noise_known:
        return "Run three or more seeds first; settling it may also take a larger test set."
    if needs is None:
        return "It is too near the margin for any practical number of seeds or rows to settle it."
    if needs.test_rows is None:
        return f"More seeds could settle it: about {needs.seeds} in all, if the difference holds."
    seeds = f" and {needs.seeds} seeds" if needs.seeds else ""
    return (
        f"Only a larger test set could settle it (even {MOST_SEEDS} seeds would not): about "
        f"{needs.test_rows:,} rows{seeds}, if the difference holds."
    )


def _difference(estimate: Estimate) -> str:
    value, low, high = (
        words.difference(x or 0) for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"difference {value}, 95% interval {low} to {high}"


class _Wording:
    def __init__(
        self, results: Results, comparisons: list[Comparison], choices: dict[str, Choice]
    ) -> None:
        self.results = results
        self.baseline = results.baseline.name
        self.by_name = {comparison.config: comparison for comparison in comparisons}
        self.choices = choices
        self.costs = costs.for_verdict(results)
        self.within = f"within {results.suite.margin:g} {metric_name(results)} of {self.baseline}"

    def sentences(self) -> Iterator[str]:
        time = self.choices["time"]
        shown = [name for name, found in self.by_name.items() if found.status == "within"]
        decided = time.cheapest in self.by_name
        if time.cheapest and decided:
            yield (
                f"Use {time.cheapest}: it is the fastest config shown to be {self.within} "
                f"({_difference(self.by_name[time.cheapest].difference)})"
                f"{self.saving('time', time.cheapest)}.{self.ties(time)}"
            )
        else:
            which = "faster config" if time.cheapest else "config with a measured time"
            which = which if shown else "config"
            yield f"No {which} is shown to be {self.within}{self.advice(time)}"
        yield from self.slow_predictions(time)
        if time.contender:
            yield self.contender(self.by_name[time.contender], decided)
        yield from filter(None, map(self.by_cost if shown else self.guess_by, ("memory", "size")))

    def slow_predictions(self, time: Choice) -> Iterator[str]:
        """What is quick to fit may be slow to use, as a prompted model is."""
        speed = costs.PREDICTION_SPEED.read
        usual = self.results.baseline.mean(speed)
        for name in distinct([time.cheapest, time.best_guess]):
            own = self.results.config(name).mean(speed)
            if usual and own and usual > SLOW_PREDICTION * own:
                times = words.ratio(usual / own)
                yield f"{name} takes {times} as long to predict as {self.baseline}."

    def advice(self, time: Choice) -> str:
        if time.best_guess in self.by_name:
            return f"; the best guess is {time.best_guess}{self.saving('time', time.best_guess)}."
        if time.contender:
            return f"; the best guess is to keep {self.baseline}."
        return f": keep {self.baseline}.{self.ties(time)}"

    def contender(self, found: Comparison, decided: bool) -> str:
        bound = f"a loss above {words.score(max(found.largest_loss, 0))} is ruled out"
        if not found.seed_noise_known:
            bound = f"seed noise aside, {bound}"
        standing = "faster still, but undecided" if decided else "undecided"
        return (
            f"{found.config} is {standing} ({_difference(found.difference)}); {bound}. "
            f"{what_would_settle(found)}"
        )

    def by_cost(self, kind: str) -> str | None:
        choice = self.choices[kind]
        if choice.cheapest is None:
            return None
        text = f"By {self.costs[kind].title}: {choice.cheapest}"
        if choice.cheapest in self.by_name and choice.cheapest != self.choices["time"].cheapest:
            text += f" ({_difference(self.by_name[choice.cheapest].difference)})"
        text += f"{self.saving(kind, choice.cheapest)}.{self.ties(choice)}"
        if choice.best_guess != choice.cheapest:
            text += f" The best guess, not shown to be within the margin, is {choice.best_guess}."
        return text

    def guess_by(self, kind: str) -> str | None:
        name = self.choices[kind].best_guess
        if name is None or name == self.baseline:
            return None
        return f"By {self.costs[kind].title}, the best guess is {name}{self.saving(kind, name)}."

    def saving(self, kind: str, name: str) -> str:
        cost = self.costs[kind]
        if needs_no_gpu(self.results.config(name), cost):
            return ", which needs no GPU"
        found = self.by_name[name].ratios.get(kind) if name in self.by_name else None
        if found is None:
            return ""
        ends = [words.ratio(end) for end in (found.low, found.high) if end is not None]
        interval = f" ({' to '.join(ends)})" if len(set(ends)) == 2 else ""
        if not ends and cost is not costs.SIZE:
            interval = " (measured once)"
        return f", at {words.ratio(found.value)} the {cost.title} of {self.baseline}{interval}"

    def ties(self, choice: Choice) -> str:
        return f" It ties with {words.listed(choice.ties)}." if choice.ties else ""
