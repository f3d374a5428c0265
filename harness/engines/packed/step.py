"""One training step that never waits for the device, so that a CUDA graph can hold it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import Accelerator

from harness.engines.packed.batch import Batch
from harness.engines.packed.encoder import Encoder
from harness.engines.recipe import MAX_GRAD_NORM, Loss


class Step:
    def __init__(
        self, encoder: Encoder, loss: Loss, optimizer: torch.optim.AdamW, accelerator: Accelerator
    ) -> None:
        self._encoder, self._loss, self._optimizer = encoder, loss, optimizer
        self._scaler = accelerator.scaler or torch.GradScaler(enabled=False)
        self._trained = [tensor for group in optimizer.param_groups for tensor in group["params"]]
        self._kept_gradients: dict[torch.Tensor, torch.Tensor] = {}
        self.loss_sum = torch.zeros((), device=accelerator.device)

    def keep_gradient(self, table: torch.nn.Embedding) -> None:
        """Add a batch's rows to one lasting dense gradient. The update is still AdamW's.

        On a CPU, allocating a new one of the whole table takes up to a sixth of a step.
        """
        table.sparse = True
        self._kept_gradients[table.weight] = torch.zeros_like(table.weight)

    def __call__(self, batch: Batch) -> None:
        for weight, gradient in self._kept_gradients.items():
            weight.grad = gradient.zero_()
        loss = self._loss(self._encoder(batch), batch.labels)
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._trained, MAX_GRAD_NORM)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        self.loss_sum += loss.detach()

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
