"""What every small network has: dropout, a last dense layer, prediction and a file of weights."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from harness.data.examples import Examples
from harness.engines.by_size import map_by_size
from harness.engines.packed.dropout import Dropout
from harness.errors import InputError
from harness.methods.base import Prediction

WEIGHTS_FILE = "model.safetensors"
GPU_PREDICTION_WORDS = 65_536


@dataclass(frozen=True)
class Inputs:
    sizes: np.ndarray
    """Each row's number of words, or 1 for a vector."""
    labels: np.ndarray
    batch: Callable[[np.ndarray], Any]
    """The network's input for these rows, on its device."""


class Network(nn.Module):
    cpu_prediction_words = 2048
    """A batch's size in prediction. Convolutions are slower on much larger ones."""

    def __init__(self, features: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.output = nn.Linear(features, classes)
        self.dropout, self.rate = Dropout(), dropout

    def features(self, batch: Any) -> Tensor:
        raise NotImplementedError

    def forward(self, batch: Any) -> Tensor:
        return self.output(self.dropout(self.features(batch), self.rate))

    def train(self, mode: bool = True) -> Self:
        self.dropout.training = mode
        return super().train(mode)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    @torch.no_grad()
    def predict(self, inputs: Inputs) -> Prediction:
        self.eval()
        budget = self.cpu_prediction_words if self.device.type == "cpu" else GPU_PREDICTION_WORDS
        logits = map_by_size(lambda rows: self(inputs.batch(rows)), inputs.sizes, budget)
        return Prediction.of(logits.softmax(1).cpu().numpy())

    def save(self, folder: Path) -> None:
        save_file(
            {k: tensor.cpu() for k, tensor in self.state_dict().items()}, folder / WEIGHTS_FILE
        )

    @classmethod
    def restore(cls, weights: dict[str, Tensor], device: str, *arguments: Any) -> Self:
        # Without memory of its own, so that settings which do not fit the file allocate nothing.
        with torch.device("meta"):
            network = cls(*arguments)
        network.load_state_dict(weights, assign=True)
        return network.to(device, torch.float32)


def join_pairs(features: Tensor) -> Tensor:
    """From all first texts' rows and then all second texts', to one row a pair."""
    first, second = features.chunk(2)
    return torch.cat([first, second, (first - second).abs()], 1)


def check_pairs(examples: Examples, paired: bool) -> None:
    if (examples.pairs is not None) != paired:
        kind = "two texts" if paired else "one text"
        raise InputError(f"This model was trained on {kind} a row. Give it {kind} a row.")
