"""The trials that are still to run, in the plan's order. No step here walks the whole plan."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from heapq import heappop, heappush

from harness.running import search
from harness.running.job import Job
from harness.running.places import Place, fits
from harness.store.records import Trial


class Backlog:
    def __init__(self, jobs: list[Job], ended: Mapping[str, Trial]) -> None:
        """`ended` is the caller's, who adds each trial to it before calling `end`."""
        self._jobs, self._ended = jobs, ended
        self._order: dict[str, int] = {}
        self._ready: dict[str, list[int]] = {"cpu": [], "cuda": []}
        self._open_by_seed: Counter[int] = Counter()
        self._tuned: dict[str, dict[int, Job]] = defaultdict(dict)
        # Two configs with the same settings share a trial, so one may end several searches.
        self._searches_of: dict[str, set[str]] = defaultdict(set)
        self._untried: Counter[str] = Counter()
        settled = set(map(id, search.settled(jobs, ended)))
        for number, job in enumerate(jobs):
            if job.tuned:
                self._tuned[job.config][number] = job
            if job.is_candidate and job.key not in ended:
                self._searches_of[job.key].add(job.config)
            if id(job) in settled:
                self._add(number)
        self._untried.update(name for names in self._searches_of.values() for name in names)

    def __bool__(self) -> bool:
        return any(self._ready.values())

    def peek(self) -> Job:
        return self._jobs[min(heap[0] for heap in self._ready.values() if heap)]

    def take(self, place: Place) -> Job | None:
        """The first that the place can run."""
        heaps = [h for h in self._ready.values() if h and fits(place, self._jobs[h[0]].hardware)]
        return self._jobs[heappop(min(heaps, key=lambda heap: heap[0]))] if heaps else None

    def put_back(self, job: Job) -> None:
        heappush(self._ready[job.hardware.device], self._order[job.key])

    def end(self, job: Job) -> bool:
        """Whether that ended a round of seeds."""
        for name in self._searches_of.pop(job.key, ()):
            self._untried[name] -= 1
            if not self._untried[name]:
                own = self._tuned[name]
                settled = set(map(id, search.settled([*own.values()], self._ended)))
                for number in (number for number in own if id(own[number]) in settled):
                    self._add(number)
        self._open_by_seed[job.seed] -= 1
        return not self._open_by_seed[job.seed]

    def _add(self, number: int) -> None:
        job = self._jobs[number]
        if job.key not in self._ended and job.key not in self._order:
            self._order[job.key] = number
            self._open_by_seed[job.seed] += 1
            self.put_back(job)
