"""Training state on disk: the best epoch's weights, and all that continuing a trial needs.

Tensors are written and read one at a time, so that neither adds to the trial's peak memory.
"""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from harness.methods.base import Prediction
from harness.methods.context import Context
from harness.store.folder import flush, read_record, write_record
from harness.store.records import Epoch

ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Progress(BaseModel):
    epochs: list[Epoch]
    best_epoch: int
    scaler: dict[str, Any]
    disturbed: list[str] = []


class Checkpoints:
    def __init__(
        self,
        optimizer: torch.optim.AdamW,
        scaler: Any,
        context: Context,
        buffers: Sequence[torch.Tensor] = (),
    ) -> None:
        """`buffers` change in training without the optimiser, as batch norm's statistics do."""
        self._optimizer, self._scaler, self._context = optimizer, scaler, context
        self._buffers = buffers
        self._best = context.scratch / "best"

    def save_best(self) -> None:
        self._save_weights(self._best)

    def restore_best(self) -> None:
        self._load_weights(self._best)

    def save(self) -> None:
        scratch, older = self._context.scratch, self._saved()
        try:
            self._write(scratch / "draft")
            (scratch / "draft").rename(scratch / f"epoch-{len(self._context.epochs):06}")
        finally:
            shutil.rmtree(scratch / "draft", ignore_errors=True)  # half of one only fills the disk
        for folder in older:
            shutil.rmtree(folder)

    def _write(self, draft: Path) -> None:
        context = self._context
        assert context.best_epoch and context.best_validation
        shutil.rmtree(draft, ignore_errors=True)
        self._save_weights(draft)
        for number, parameter in self._parameters():
            for name, tensor in self._optimizer.state[parameter].items():
                np.save(draft / f"{number}.{name}.npy", tensor.cpu().numpy())
        shutil.copytree(self._best, draft / "best")
        np.save(draft / "validation.npy", np.asarray(context.best_validation.scores))
        scaler = self._scaler.state_dict() if self._scaler else {}
        progress = Progress(
            epochs=context.epochs,
            best_epoch=context.best_epoch,
            scaler=scaler,
            disturbed=context.disturbances(),
        )
        write_record(draft / "progress.json", progress)
        flush(draft)

    def resume(self) -> None:
        """Take up the last checkpoint of an earlier attempt, if there is one."""
        if not (saved := self._saved()):
            return
        folder = saved[-1]
        self._load_weights(folder)
        for number, parameter in self._parameters():
            state = self._optimizer.state[parameter]
            for name in ADAM_STATE:
                if (file := folder / f"{number}.{name}.npy").exists():
                    tensor = torch.from_numpy(np.load(file))
                    if name in state:
                        state[name].copy_(tensor)  # in place, where a CUDA graph reads it
                    else:
                        state[name] = tensor.to(parameter.device)
        shutil.copytree(folder / "best", self._best, dirs_exist_ok=True)
        progress = read_record(folder / "progress.json", Progress)
        if self._scaler:
            self._scaler.load_state_dict(progress.scaler)
        validation = Prediction.of(np.load(folder / "validation.npy"))
        self._context.resume(progress.epochs, progress.best_epoch, validation, progress.disturbed)

    def _saved(self) -> list[Path]:
        return sorted(self._context.scratch.glob("epoch-*"))

    def _parameters(self) -> Iterator[tuple[int, torch.Tensor]]:
        return enumerate(p for group in self._optimizer.param_groups for p in group["params"])

    def _weights(self) -> Iterator[tuple[int, torch.Tensor]]:
        return enumerate([*(parameter for _, parameter in self._parameters()), *self._buffers])

    def _save_weights(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for number, tensor in self._weights():
            np.save(folder / f"{number}.npy", tensor.detach().cpu().numpy())

    def _load_weights(self, folder: Path) -> None:
        for number, tensor in self._weights():
            tensor.detach().copy_(torch.from_numpy(np.load(folder / f"{number}.npy")))
