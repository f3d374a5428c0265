"""The readings here are made up, to drive each branch without a GPU."""

import os
from itertools import count
from types import SimpleNamespace

import pynvml
import pytest

from harness.measure import monitor
from harness.measure.clock import Window
from harness.measure.nvml import Gpu, Reading
from harness.store.records import Hardware


@pytest.fixture
def usage_of(monkeypatch):
    def usage_of(readings, window=(1, 3)):
        """One reading a second."""
        monkeypatch.setattr(monitor, "perf_counter", count().__next__)
        gpu = SimpleNamespace(read=iter(readings).__next__)
        watch = monitor.Monitor(Hardware(device="cuda", name="made up", threads=1), gpu)
        for _ in readings:
            watch._sample()
        windows = [Window("train", *window)]
        usage = watch.summarize(windows)[0]
        usage.disturbed = watch.disturbances(windows)
        return usage

    return usage_of


def test_the_process_figure_comes_first(usage_of):
    usage = usage_of([Reading(None, 100), Reading(30, 500), Reading(50, 900), Reading(40, 900)])
    assert (usage.peak_device_bytes, usage.memory_source) == (50, "nvml_process")


def test_in_a_container_the_idle_level_is_taken_off(usage_of):
    usage = usage_of([Reading(used_bytes=used) for used in (100, 500, 900, 700)])
    assert (usage.peak_device_bytes, usage.memory_source) == (800, "nvml_device")


def test_what_cannot_be_read_is_empty(usage_of):
    usage = usage_of([Reading()] * 4)
    assert (usage.peak_device_bytes, usage.energy_j, usage.disturbed) == (None, None, [])
    assert usage.peak_host_bytes > 2**20


@pytest.mark.parametrize(
    ("counter", "window", "expected"),
    [
        ((1000, 1010, 1110, 1310), (1, 2.5), (200, "nvml_counter")),
        ((1000,) * 4, (1, 3), (100, "nvml_power")),
        ((None,) * 4, (1, 3), (100, "nvml_power")),
        ((1000, 1010, 1110, 1310), (1, 1.05), (None, None)),
    ],
)
def test_energy_covers_the_fit_alone(usage_of, counter, window, expected):
    usage = usage_of([Reading(energy_j=joules, power_w=50) for joules in counter], window)
    assert (usage.energy_j, usage.energy_source) == expected


@pytest.mark.parametrize(
    ("processes", "throttled", "reasons"),
    [((0, 1, 1), False, 0), ((0, 2, 1), False, 1), ((1, 1, 1), False, 1), ((0, 1, 1), True, 1)],
)
def test_company_or_throttling_disturbs(usage_of, processes, throttled, reasons):
    usage = usage_of([Reading(processes=n, throttled=throttled) for n in processes])
    assert len(usage.disturbed) == reasons


@pytest.mark.parametrize("used", [None, 0, 7])
def test_nvml_finds_a_slice_by_uuid_and_reads_what_it_can(monkeypatch, used):
    def unsupported(*_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    for name in dir(pynvml):
        if name.startswith(("nvmlDeviceGet", "nvmlInit")):
            monkeypatch.setattr(pynvml, name, unsupported)
    assert Gpu.find("abc") is None
    own = SimpleNamespace(pid=os.getpid(), usedGpuMemory=used)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeRunningProcesses", lambda handle: [own])
    monkeypatch.setattr(
        pynvml, "nvmlDeviceGetHandleByUUID", lambda uuid: uuid == "MIG-abc" or unsupported()
    )
    assert Gpu.find("abc").read() == Reading(process_bytes=used or None, processes=1)
