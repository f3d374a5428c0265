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
    return Hardware(device="cpu", name=name, threads=threads or _default_threads())


def peak_rss_bytes() -> int | None:
    """This process's own peak. `ru_maxrss` would inherit the parent's, even across exec."""
    if peak := _proc_field("/proc/self/status", "VmHWM"):
        return int(peak.split()[0]) * 1024
    return None


class OtherLoad:
    """How many cores other programs kept busy since this was made."""

    def __init__(self) -> None:
        self._start = perf_counter()
        self._busy_s = self._others_busy_s()

    def disturbance(self, threads: int) -> list[str]:
        elapsed_s = perf_counter() - self._start
        cores = (self._others_busy_s() - self._busy_s) / elapsed_s
        spare = (os.cpu_count() or threads) - threads
        # The kernel counts in ticks, which are too coarse for a short trial.
        if elapsed_s < 1 or cores < spare + 0.25:
            return []
        return [f"Other programs kept {cores:.1f} CPU cores busy."]

    @staticmethod
    def _others_busy_s() -> float:
        machine, own = psutil.cpu_times(), os.times()
        return machine.user + getattr(machine, "nice", 0) + machine.system - sum(own[:4])


def _default_threads() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return joblib.cpu_count(only_physical_cores=True)  # it heeds affinity and container quotas


def _proc_field(file: str, name: str) -> str | None:
    if sys.platform != "linux":
        return None
    found = re.search(rf"^{name}\s*:\s*(.+)$", Path(file).read_text(), re.MULTILINE)
    return found[1] if found else None
