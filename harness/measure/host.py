"""The host's processor and this process's use of it."""

import os
import platform
import re
import sys
from pathlib import Path

import joblib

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


def _proc_field(file: str, name: str) -> str | None:
    if sys.platform != "linux":
        return None
    found = re.search(rf"^{name}\s*:\s*(.+)$", Path(file).read_text(), re.MULTILINE)
    return found[1] if found else None
