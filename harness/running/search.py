"""`tune`: candidates train on the first seed, and the other seeds use the best on validation."""

from collections import defaultdict
from collections.abc import Mapping

from harness.running.job import Job
from harness.store.records import Trial


def winners(jobs: list[Job], ended: Mapping[str, Trial]) -> dict[str, Job | None]:
    """By tuned config: its best candidate, or None while one has yet to run.

    A tie goes to the first listed, and so does a search in which every candidate failed.
    """
    searches = defaultdict(list)
    for job in jobs:
        if job.is_candidate:
            searches[job.config].append(job)

    def score(job: Job) -> float:
        trial = ended[job.key]
        return -2 if trial.failure else trial.validation_scores[job.study.metric]

    return {
        name: max(candidates, key=score) if all(job.key in ended for job in candidates) else None
        for name, candidates in searches.items()
    }


def settled(jobs: list[Job], ended: Mapping[str, Trial]) -> list[Job]:
    """The jobs that are known to be needed: a search's later seeds only once it has a winner."""
    best = {
        name: job
        for name, job in winners(jobs, ended).items()
        if job and not ended[job.key].failure
    }
    return _needed(jobs, best)


def expected(jobs: list[Job], ended: Mapping[str, Trial]) -> list[Job]:
    """For counting ahead: in an open search, the first candidate stands in for the winner."""
    firsts = {job.config: job for job in reversed(jobs) if job.is_candidate}
    return _needed(jobs, {name: job or firsts[name] for name, job in winners(jobs, ended).items()})


def _needed(jobs: list[Job], best: Mapping[str, Job]) -> list[Job]:
    """Of a search's later seeds, only those with its best candidate's values."""
    values = {name: job.tuned for name, job in best.items()}
    return [j for j in jobs if not j.tuned or j.is_candidate or j.tuned == values.get(j.config)]
