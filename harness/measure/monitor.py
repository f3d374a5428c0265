"""Sample memory and power in a thread, and sum them up."""

from dataclasses import asdict
from threading import Event, Thread
from time import perf_counter, process_time
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import psutil

from harness.measure import disturbances
from harness.measure.clock import Window
from harness.measure.host import peak_rss_bytes
from harness.measure.nvml import Gpu, Reading
from harness.store.records import Hardware, Usage

INTERVAL_S = 0.1
SHORTEST_ENERGY_WINDOW_S = 0.5  # the counters move in steps of up to 0.1 s
TRACE_COLUMNS = ["elapsed_s", "host_bytes", "device_bytes", "power_w"]


class Sample(NamedTuple):
    at: float
    cpu_s: float
    host_bytes: int
    gpu: Reading


class Monitor:
    """Enter it before CUDA starts, so that the first sample is the device's idle level."""

    def __init__(self, hardware: Hardware, gpu: Gpu | None) -> None:
        self._hardware = hardware
        self._gpu = gpu
        self._process = psutil.Process()
        self._other_load = disturbances.OtherLoad()
        self._samples: list[Sample] = []
        self._stop = Event()
        self._thread = Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join()
        self._sample()

    def summarize(self, windows: list[Window]) -> tuple[Usage, pd.DataFrame]:
        """Peaks over the whole trial, energy over `windows`, and the trace."""
        trace = pd.DataFrame(
            [{"at": at, "host_bytes": rss, **asdict(gpu)} for at, _, rss, gpu in self._samples],
            dtype=float,
        )
        trace["elapsed_s"] = trace["at"] - trace["at"][0]
        trace["device_bytes"], source = _device_memory(trace)
        energy_j, energy_source = _energy(trace, windows)
        usage = Usage(
            peak_host_bytes=peak_rss_bytes() or int(trace["host_bytes"].max()),
            peak_device_bytes=int(trace["device_bytes"].max()) if source else None,
            memory_source="rss" if self._hardware.device == "cpu" else source,
            energy_j=energy_j,
            energy_source=energy_source,
        )
        return usage, trace[TRACE_COLUMNS]

    def disturbances(self, timed: list[Window]) -> list[str]:
        """Until now, so a trial can ask while it runs."""
        samples = self._samples.copy()
        reasons = disturbances.on_the_gpu([sample.gpu for sample in samples])
        reasons += disturbances.pauses([(sample.at, sample.cpu_s) for sample in samples], timed)
        if self._hardware.device == "cpu":
            reasons += self._other_load.disturbance(self._hardware.threads)
        return reasons

    def _watch(self) -> None:
        while not self._stop.wait(INTERVAL_S):
            self._sample()

    def _sample(self) -> None:
        reading = self._gpu.read() if self._gpu else Reading()
        rss = self._process.memory_info().rss
        self._samples.append(Sample(perf_counter(), process_time(), rss, reading))


def _device_memory(trace: pd.DataFrame) -> tuple[pd.Series | float, str | None]:
    if trace["process_bytes"].notna().any():
        return trace["process_bytes"], "nvml_process"
    above_idle = trace["used_bytes"] - trace["used_bytes"][0]
    if above_idle.max() > 0:
        return above_idle.clip(lower=0), "nvml_device"
    return np.nan, None


def _energy(trace: pd.DataFrame, windows: list[Window]) -> tuple[float | None, str | None]:
    if sum(end - start for _, start, end in windows) < SHORTEST_ENERGY_WINDOW_S:
        return None, None
    counter, power = trace.dropna(subset="energy_j"), trace.dropna(subset="power_w")
    integral = (power["power_w"].rolling(2).mean() * power["at"].diff()).fillna(0).cumsum()
    for source, at, joules in (
        ("nvml_counter", counter["at"], counter["energy_j"]),
        ("nvml_power", power["at"], integral),
    ):
        if len(at) > 1:
            edges = np.interp([(start, end) for _, start, end in windows], at, joules)
            if (total := float(np.diff(edges).sum())) > 0:
                return total, source
    return None, None
