"""The networks on one sentence vector. The sizes are those of the `small_models` study."""

import torch
from torch import Tensor, nn

from harness.engines.networks.network import Network
from harness.methods.embedding import Embedding

MAPS, PROJECTED, HIDDEN = 512, 192, 96


class Head(Network):
    def __init__(self, settings: Embedding, width: int, classes: int) -> None:
        features = {"linear": width, "cnn": MAPS, "bilstm": 2 * HIDDEN}[settings.head]
        super().__init__(features, classes, settings.dropout)
        self.centre, self.scale = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(()))
        self.hidden = nn.Sequential()
        if settings.head == "linear":
            nn.init.zeros_(self.output.weight)
        elif settings.head == "cnn":
            # A convolution of width 1 over one position, whose max-pooling changes nothing.
            self.hidden.extend([nn.Linear(width, MAPS), nn.ReLU()])
        else:
            self.hidden.extend([nn.Linear(width, PROJECTED), _OneStepBiLstm(), nn.ReLU()])

    def standardize(self, train: Tensor) -> None:
        """Encoders' vectors differ so much in offset and spread that no lr would suit them all."""
        self.centre.copy_(train.mean(0))
        self.scale.fill_((train - self.centre).square().mean().sqrt().item() or 1)

    def features(self, batch: Tensor) -> Tensor:
        return self.hidden((batch - self.centre) / self.scale)


class _OneStepBiLstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(PROJECTED, HIDDEN, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x[None])[0][0]
