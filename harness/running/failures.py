"""Name a failed trial's cause, and its remedy."""

import signal

from harness.errors import InputError
from harness.store.records import Failure

TIMED_OUT = 124
LESS_MEMORY = "Lower batch_size or max_length, or choose a smaller model or a larger device."
SEE_LOG = "See worker.log in the trial's folder. The next run tries this trial again."


def from_exception(error: Exception) -> Failure:
    text = str(error).strip().partition("\n")[0][:300]
    if isinstance(error, InputError):
        cause, _, remedy = str(error).partition(". ")
        return Failure(cause="crash", message=f"{cause.rstrip('.')}.", remedy=remedy)
    if isinstance(error, FloatingPointError):
        remedy = "Lower lr, or set precision to fp32."
        return Failure(cause="nan", message=text, remedy=remedy)
    message = f"{type(error).__name__}: {text}"
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return Failure(cause="out_of_memory", message=message, remedy=LESS_MEMORY)
    remedy = "Free some disk space, and run again." if "No space left" in text else SEE_LOG
    return Failure(cause="crash", message=message, remedy=remedy)


def from_exit(code: int, timeout_s: float | None) -> Failure:
    """For a worker that ended without a word."""
    if code == TIMED_OUT and timeout_s:
        message = f"The trial passed its timeout of {timeout_s:g} s."
        return Failure(cause="timeout", message=message, remedy="Raise timeout, or lower epochs.")
    if code == -9:
        message = "The trial was killed, as the system does when memory runs out."
        return Failure(cause="crash", message=message, remedy=f"If it was memory: {LESS_MEMORY}")
    how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return Failure(cause="crash", message=f"The trial's process ended: {how}.", remedy=SEE_LOG)


def from_losses(times: int) -> Failure:
    message = f"The trial was lost with its node {times} times."
    return Failure(cause="crash", message=message, remedy=f"If memory ran out: {LESS_MEMORY}")
