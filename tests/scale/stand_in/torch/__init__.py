"""Enough of torch for a worker to find made-up GPUs. STAND_IN_GPUS has their names."""

import os
from types import SimpleNamespace

float32 = bfloat16 = float16 = None


class Tensor: ...


def _cards():
    names = os.environ["STAND_IN_GPUS"].split(",")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(names)))))
    numbers = [int(n) for n in visible.split(",") if n and int(n) < len(names)]
    return [SimpleNamespace(name=names[n], uuid=f"uuid-{n}") for n in numbers]


def manual_seed(seed): ...


cuda = SimpleNamespace(
    is_available=lambda: bool(_cards()),
    device_count=lambda: len(_cards()),
    get_device_properties=lambda number: _cards()[number],
    synchronize=lambda: None,
    max_memory_allocated=lambda: 1,
    max_memory_reserved=lambda: 2,
)
