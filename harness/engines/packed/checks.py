"""The checks that a trial passes before it trains on the packed engine."""

from collections.abc import Callable

import torch
from torch import Tensor

from harness.engines.packed.batch import Batch
from harness.engines.packed.encoder import Encoder
from harness.engines.packed.families import NotCovered
from harness.engines.packed.step import Step

# The largest relative error that rounding explains.
TOLERANCE = {torch.float32: 1e-3, torch.float16: 2e-2, torch.bfloat16: 8e-2}


@torch.no_grad()
def check_forward(
    encoder: Encoder, batch: Batch, pooled: Tensor, logits: Tensor, dtype: torch.dtype
) -> None:
    """`pooled` and `logits` are the transformers model's own, for the same rows."""
    _agree("its forward pass", encoder.pooled(batch), pooled, dtype)
    _agree("its head", encoder.classify(pooled), logits, dtype)


def check_attention_gradient(
    encoder: Encoder, batch: Batch, width: int, dtype: torch.dtype, window: int | None = None
) -> None:
    """Attention is linear in its values, so <out, out> = <value, gradient> if the masks match."""
    query, key, value = torch.randn(
        3, batch.shape.tokens, width, device=batch.ids.device, dtype=dtype
    )
    out = encoder.attention(batch)(query, key, value.requires_grad_(), 0.5, window)
    [gradient] = torch.autograd.grad(out, value, out.detach())
    backward, forward = (value.float() * gradient).sum(), out.float().square().sum()
    _agree("its attention gradient under dropout", backward, forward, dtype)


def step_outcome(step: Step, encoder: Encoder, take_step: Callable[[], None]) -> list[Tensor]:
    """A rehearsed step's loss, and a signed summary of each parameter's gradient."""
    with step.rehearsal():
        encoder.dropout.seed(0)
        take_step()
        sums = [moment.sum(-1).flatten() for moment in step.first_moments()]
        return [step.loss_sum.clone(), torch.cat(sums)]


def check_replay(replayed: list[Tensor], eager: list[Tensor], dtype: torch.dtype) -> None:
    _agree("a replayed step's loss", replayed[0], eager[0], dtype)
    _agree("a replayed step's gradient", replayed[1], eager[1], dtype)


def _agree(what: str, found: Tensor, expected: Tensor, dtype: torch.dtype) -> None:
    found, expected = found.detach().float(), expected.detach().float()
    gap, size = float((found - expected).norm()), float(expected.norm())
    if not gap <= TOLERANCE[dtype] * size:  # so that NaN fails too
        raise NotCovered(f"packed failed its self-check: {what} was off by {gap:.2g} in {size:.2g}")
