"""One training step that never waits for the device, so that a CUDA graph can hold it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from accelerate import Accelerator

from harness.engines.recipe import MAX_GRAD_NORM, Loss


class Step:
    def __init__(
        self,
        forward: Callable[[Any], torch.Tensor],
        loss: Loss,
        optimizer: torch.optim.AdamW,
        accelerator: Accelerator,
    ) -> None:
        self._forward, self._loss, self._optimizer = forward, loss, optimizer
        self._scaler = accelerator.scaler or torch.GradScaler(enabled=False)
        self._trained = [tensor for group in optimizer.param_groups for tensor in group["params"]]
        self._kept_gradients: dict[torch.Tensor, torch.Tensor] = {}
        self._share: torch.Tensor | None = None
        self.loss_sum = torch.zeros((), device=accelerator.device)

    def keep_gradient(self, table: torch.nn.Embedding) -> None:
        """Add a batch's rows to one lasting dense gradient. The update is still AdamW's.

        On a CPU, allocating a new one of the whole table takes up to a sixth of a step.
        """
        table.sparse = True
        self._kept_gradients[table.weight] = torch.zeros_like(table.weight)

    def accumulate(self) -> None:
        """Let an update add up several parts, in lasting tensors that every graph can write to."""
        self._kept_gradients = {weight: torch.zeros_like(weight) for weight in self._trained}
        self._share = torch.ones_like(self.loss_sum)

    def set_share(self, share: float) -> None:
        """The next part's share of its update's loss."""
        assert self._share is not None
        self._share.fill_(share)

    def __call__(self, batch: Any) -> None:
        self.clear()
        self.add(batch)
        self.update()

    def clear(self) -> None:
        for weight, gradient in self._kept_gradients.items():
            weight.grad = gradient
        if self._kept_gradients:
            torch._foreach_zero_([*self._kept_gradients.values()])

    def add(self, batch: Any) -> None:
        loss = self._loss(self._forward(batch), batch.labels)
        if self._share is not None:
            loss = loss * self._share
        self._scaler.scale(loss).backward()
        self.loss_sum += loss.detach()

    def update(self) -> None:
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._trained, MAX_GRAD_NORM)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()

    def set_lr(self, lr: float) -> None:
        first = self._optimizer.param_groups[0]["lr"]
        if isinstance(first, torch.Tensor):
            first.fill_(lr)  # in place, where a graph reads it; the groups share the tensor
        else:
            for group in self._optimizer.param_groups:
                group["lr"] = lr

    def take_loss_sum(self) -> float:
        total = self.loss_sum.item()
        self.loss_sum.zero_()
        return total

    def first_moments(self) -> list[torch.Tensor]:
        return [state["exp_avg"] for state in self._optimizer.state.values()]

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Steps taken in here, before training, leave no trace."""
        scaler = self._scaler
        self.set_lr(0.0)
        scale = scaler.get_scale()
        if scaler.is_enabled():
            # A low scale, or the step might overflow and be skipped, and so check nothing.
            scaler.scale(self.loss_sum)
            scaler.update(128.0)
        yield
        for state in self._optimizer.state.values():
            torch._foreach_zero_(list(state.values()))
        self.loss_sum.zero_()
        if scaler.is_enabled():
            scaler.load_state_dict(scaler.state_dict() | {"scale": scale, "_growth_tracker": 0})
