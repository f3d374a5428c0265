"""Reasons why a trial's costs may be off."""

import os
import sys
from itertools import pairwise
from time import perf_counter

import psutil

from harness.measure.clock import Window
from harness.measure.nvml import Reading

SHORTEST_PAUSE_S = 2


def on_the_gpu(readings: list[Reading]) -> list[str]:
    """The first reading is from before CUDA started."""
    reasons = []
    # Counted and not matched by id, because a container may see the host's process ids.
    if readings[0].processes or any((reading.processes or 0) > 1 for reading in readings):
        reasons.append("Another process was using the GPU.")
    if any(reading.throttled for reading in readings):
        reasons.append("The GPU slowed its clocks because of heat or its power supply.")
    return reasons


def pauses(ticks: list[tuple[float, float]], windows: list[Window]) -> list[str]:
    """`ticks` are the time and this process's CPU time, as read by a thread that wakes often.

    A long call that holds the GIL also keeps that thread waiting, but uses the CPU meanwhile.
    """
    paused_s = sum(
        max(min(end, window.end) - max(start, window.start), 0)
        for (start, cpu_before), (end, cpu_after) in pairwise(ticks)
        if cpu_after - cpu_before < (end - start) / 2 and end - start > SHORTEST_PAUSE_S
        for window in windows
    )
    if paused_s < 1:
        return []
    return [f"It was suspended for {paused_s:,.0f} s, which its times include."]


class OtherLoad:
    """How many of this process's cores other processes kept busy since this was made.

    The run's other trials count too, and disturb only if they take more than the spare cores.
    """

    def __init__(self) -> None:
        # A job under Slurm or taskset has some of the cores, and the others are no help to it.
        every = range(os.cpu_count() or 1)
        self._cores = os.sched_getaffinity(0) if sys.platform == "linux" else set(every)
        self._start = perf_counter()
        self._busy_s = self._others_busy_s()

    def disturbance(self, threads: int) -> list[str]:
        elapsed_s = perf_counter() - self._start
        cores = (self._others_busy_s() - self._busy_s) / elapsed_s
        spare = max(len(self._cores) - threads, 0)
        # The kernel counts in ticks, which are too coarse for a short trial.
        if elapsed_s < 1 or cores < spare + 0.25:
            return []
        return [f"Other programs kept {cores:.1f} CPU cores busy."]

    def _others_busy_s(self) -> float:
        cores = psutil.cpu_times(percpu=True)
        # A container may number its cores afresh, and then lists only its own.
        if max(self._cores) < len(cores):
            cores = [cores[number] for number in self._cores]
        busy_s = sum(core.user + getattr(core, "nice", 0) + core.system for core in cores)
        return busy_s - sum(os.times()[:4])
