"""The only file that touches NVML. A reading that the driver cannot give is None."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pynvml

# A software power cap is left out: a T4 runs at its cap whenever it works.
SLOWDOWNS = (
    pynvml.nvmlClocksThrottleReasonHwSlowdown
    | pynvml.nvmlClocksThrottleReasonSwThermalSlowdown
    | pynvml.nvmlClocksThrottleReasonHwThermalSlowdown
    | pynvml.nvmlClocksThrottleReasonHwPowerBrakeSlowdown
)


@dataclass(frozen=True)
class Reading:
    process_bytes: int | None = None
    used_bytes: int | None = None
    """By every process on the device."""
    processes: int | None = None
    power_w: float | None = None
    energy_j: float | None = None
    """Since the driver was loaded."""
    throttled: bool = False


class Gpu:
    def __init__(self, handle: Any) -> None:
        self._handle = handle

    @classmethod
    def find(cls, uuid: str) -> Self | None:
        """By torch's UUID, because CUDA_VISIBLE_DEVICES renumbers devices and NVML does not."""
        _ask(pynvml.nvmlInit)
        for prefix in ("GPU-", "MIG-"):
            if (handle := _ask(pynvml.nvmlDeviceGetHandleByUUID, prefix + uuid)) is not None:
                return cls(handle)
        return None

    def read(self) -> Reading:
        processes = _ask(pynvml.nvmlDeviceGetComputeRunningProcesses, self._handle)
        own = [each.usedGpuMemory for each in processes or [] if each.pid == os.getpid()]
        memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, self._handle, pynvml.nvmlMemory_v2)
        milliwatts = _ask(pynvml.nvmlDeviceGetPowerUsage, self._handle)
        millijoules = _ask(pynvml.nvmlDeviceGetTotalEnergyConsumption, self._handle)
        reasons = _ask(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons, self._handle)
        return Reading(
            # Inside a container the process may be listed with no memory, or with 0.
            process_bytes=own[0] or None if own else None,
            used_bytes=None if memory is None else memory.used,
            processes=None if processes is None else len(processes),
            power_w=milliwatts / 1000 if milliwatts else None,
            energy_j=millijoules / 1000 if millijoules else None,
            throttled=bool((reasons or 0) & SLOWDOWNS),
        )


def _ask(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except pynvml.NVMLError:
        return None
