"""A trial's time, phase by phase."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Literal, NamedTuple

from harness.store.records import Times

Phase = Literal["load", "prepare", "warmup", "train", "validation", "predict", "save", "checkpoint"]
FIT_PHASES = ("prepare", "warmup", "train", "validation")


class Window(NamedTuple):
    phase: Phase
    start: float
    end: float


class Clock:
    def __init__(
        self,
        synchronize: Callable[[], None] = lambda: None,
        on_phase: Callable[[Phase], None] = lambda phase: None,
    ) -> None:
        self.windows: list[Window] = []
        self.carried: dict[Phase, float] = {}
        """Seconds of fitting that another process spent."""
        self._synchronize = synchronize
        self._on_phase = on_phase
        self._open: tuple[Phase, float] | None = None

    def start(self, phase: Phase) -> None:
        self._on_phase(phase)
        self._synchronize()
        self._open = phase, perf_counter()

    def stop(self) -> None:
        assert self._open, "no phase was started"
        self._synchronize()
        self.windows.append(Window(*self._open, perf_counter()))
        self._open = None

    @contextmanager
    def phase(self, phase: Phase) -> Iterator[None]:
        self.start(phase)
        yield
        self.stop()

    @contextmanager
    def rest_as(self, phase: Phase) -> Iterator[None]:
        """Whatever the block does outside any phase of its own counts as `phase`."""
        self._on_phase(phase)
        first, start = len(self.windows), perf_counter()
        yield
        self._synchronize()
        edges = [
            start,
            *(edge for _, *span in self.windows[first:] for edge in span),
            perf_counter(),
        ]
        self.windows += [Window(phase, *gap) for gap in zip(edges[::2], edges[1::2], strict=True)]
        self.windows.sort(key=lambda window: window.start)

    def last(self, phase: Phase) -> float:
        return next(end - start for name, start, end in reversed(self.windows) if name == phase)

    def fit_windows(self) -> list[Window]:
        return [window for window in self.windows if window.phase in FIT_PHASES]

    def compared_windows(self) -> list[Window]:
        """Those whose times rank the configs. Loading and saving may wait for a slow disk."""
        return [window for window in self.windows if window.phase in (*FIT_PHASES, "predict")]

    def fit_s(self) -> float:
        own = sum(end - start for _, start, end in self.fit_windows())
        return own + sum(self.carried.values())

    def at_risk_s(self) -> float:
        """The time since the last checkpoint, or since the start."""
        saved = [window.end for window in self.windows if window.phase == "checkpoint"]
        return perf_counter() - max(saved, default=self.windows[0].start)

    def times(self) -> Times:
        totals = {f"{phase}_s": seconds for phase, seconds in self.carried.items()}
        for phase, start, end in self.windows:
            totals[f"{phase}_s"] = totals.get(f"{phase}_s", 0) + end - start
        return Times(
            **totals, fit_s=self.fit_s() or None, carried_s=sum(self.carried.values()) or None
        )
