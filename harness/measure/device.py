"""What torch sees of the device. A worker sees one GPU at most."""

from collections.abc import Callable
from time import perf_counter

import torch

from harness.errors import InputError
from harness.store.records import Usage

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def find_gpus() -> list[dict[str, str]]:
    """In the order of cuda:N."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    cards = map(torch.cuda.get_device_properties, range(count))
    return [{"name": card.name, "uuid": str(card.uuid)} for card in cards]


def resolve_precision(asked: str, device: str) -> str:
    """`auto` is the fastest precision that the device has in hardware."""
    if device == "cpu":
        if asked == "fp16":
            raise InputError("fp16 needs a GPU. Set precision to auto, fp32 or bf16.")
        return (
            asked
            if asked != "auto"
            else "bf16"
            if torch.cpu._is_avx512_bf16_supported()
            else "fp32"
        )
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    if asked == "bf16" and not has_bf16:
        raise InputError("This GPU has no bf16. Set precision to auto, fp16 or fp32.")
    return asked if asked != "auto" else "bf16" if has_bf16 else "fp16"


def synchronizer(device: str) -> Callable[[], None]:
    return torch.cuda.synchronize if device == "cuda" else lambda: None


def add_allocator_peaks(usage: Usage) -> None:
    usage.torch_allocated_bytes = torch.cuda.max_memory_allocated()
    usage.torch_reserved_bytes = torch.cuda.max_memory_reserved()
    if usage.peak_device_bytes is None:
        usage.peak_device_bytes, usage.memory_source = usage.torch_reserved_bytes, "torch_reserved"


def matrix_flops_per_s(device: str, precision: str) -> float:
    """The best rate over several large products of random matrices."""
    size = 8192 if device == "cuda" else 1536
    left, right, out = torch.randn(3, size, size, device=device).to(DTYPES[precision])
    synchronize = synchronizer(device)
    seconds = []
    for _ in range(12):
        synchronize()
        start = perf_counter()
        torch.mm(left, right, out=out)
        synchronize()
        seconds.append(perf_counter() - start)
    return 2 * size**3 / min(seconds)
