"""The host's processor and this process's use of it."""

import os
import platform
import re
import sys
from pathlib import Path
from time import perf_counter

import joblib
import psutil

from harness.store.records import Hardware


def cpu_hardware(threads: int | None = None) -> Hardware:
    name = _proc_field("/proc/cpuinfo", "model name") or platform.processor() or platform.machine()
    return Hardware(device="cpu", name=name, threads=threads or thread_budget())


def peak_rss_bytes() -> int | None:
    """This process's own peak. `ru_maxrss` would inherit the parent's, even across exec."""
    if peak := _proc_field("/proc/self/status", "VmHWM"):
        return int(peak.split()[0]) * 1024
    return None


def usable_cores() -> int:
    return joblib.cpu_count(only_physical_cores=True)  # it heeds affinity and container quotas


def thread_budget() -> int:
    """For all of a run's trials on this machine together."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return usable_cores()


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


def _proc_field(file: str, name: str) -> str | None:
    if sys.platform != "linux":
        return None
    found = re.search(rf"^{name}\s*:\s*(.+)$", Path(file).read_text(), re.MULTILINE)
    return found[1] if found else None
