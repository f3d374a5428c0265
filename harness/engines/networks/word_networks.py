"""The networks on word vectors."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness.engines.networks.layout import Layout
from harness.engines.networks.network import Network, join_pairs
from harness.methods.words import BiLstm, StackedCnn, TextCnn, WordModel


class Table(nn.Module):
    """Word vectors: first those that train, then those that stay as the file has them."""

    def __init__(self, trained: Tensor, fixed: Tensor) -> None:
        super().__init__()
        self.trained = nn.Embedding.from_pretrained(trained, freeze=False, padding_idx=0)
        self.fixed = nn.Embedding.from_pretrained(fixed)

    def forward(self, ids: Tensor) -> Tensor:
        if not self.fixed.num_embeddings:
            return self.trained(ids)
        count = self.trained.num_embeddings
        is_fixed = ids >= count
        fixed = self.fixed((ids - count).clamp(min=0))
        return torch.where(is_fixed[:, None], fixed, self.trained(ids.masked_fill(is_fixed, 0)))


class WordNetwork(Network):
    """It reads the two texts of a pair with the same layers."""

    def __init__(
        self, settings: WordModel, table: Table, classes: int, paired: bool, features: int
    ) -> None:
        super().__init__(features * (3 if paired else 1), classes, settings.dropout)
        self.table, self.paired = table, paired

    def read(self, x: Tensor, layout: Layout) -> Tensor:
        """From a row a word to a row a text."""
        raise NotImplementedError

    def features(self, batch: Layout) -> Tensor:
        features = self.read(self.table(batch.ids), batch)
        return join_pairs(features) if self.paired else features


class BiLstmNetwork(WordNetwork):
    cpu_prediction_words = 8192  # an LSTM's step has only one word of each text

    def __init__(self, settings: BiLstm, table: Table, classes: int, paired: bool) -> None:
        hidden = settings.hidden
        super().__init__(settings, table, classes, paired, 2 * hidden)
        widths = [table.trained.embedding_dim] + [2 * hidden] * (settings.layers - 1)
        self.forwards = nn.ModuleList(nn.LSTM(width, hidden) for width in widths)
        self.backwards = nn.ModuleList(nn.LSTM(width, hidden) for width in widths)

    def read(self, x: Tensor, layout: Layout) -> Tensor:
        for depth, lstms in enumerate(zip(self.forwards, self.backwards, strict=True)):
            x = self.dropout(x, self.rate) if depth else x
            both = zip(layout.directions, lstms, strict=True)
            x = torch.cat([direction.read(lstm, x) for direction, lstm in both], 1)
        return layout.maximum(x)


class TextCnnNetwork(WordNetwork):
    def __init__(self, settings: TextCnn, table: Table, classes: int, paired: bool) -> None:
        super().__init__(settings, table, classes, paired, settings.maps * len(settings.widths))
        self.convolutions = nn.ModuleList(
            Convolution(table.trained.embedding_dim, settings.maps, width)
            for width in settings.widths
        )

    def read(self, x: Tensor, layout: Layout) -> Tensor:
        return torch.cat([layout.maximum(each(x, layout)) for each in self.convolutions], 1).relu()


class StackedCnnNetwork(WordNetwork):
    def __init__(self, settings: StackedCnn, table: Table, classes: int, paired: bool) -> None:
        maps = settings.maps
        super().__init__(settings, table, classes, paired, maps)
        self.first = Convolution(table.trained.embedding_dim, maps, settings.width)
        self.second = Convolution(maps, maps, settings.width)
        self.first_norm, self.second_norm = BatchNorm(maps), BatchNorm(maps)

    def read(self, x: Tensor, layout: Layout) -> Tensor:
        x = self.dropout(self.first_norm(self.first(x, layout)).relu(), self.rate / 2)
        return layout.maximum(self.second_norm(self.second(x, layout))).relu()


class Convolution(nn.Module):
    """Conv1d with padding="same", on each text."""

    def __init__(self, channels: int, maps: int, width: int) -> None:
        super().__init__()
        self.width, self.dense = width, nn.Linear(channels * width, maps)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        return self.dense(layout.windows(x, self.width))


class BatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        if self.training and self.num_batches_tracked is not None:
            # A plain mean at first. Else the starting variance of 1 lingers for a hundred steps.
            self.momentum = max(0.1, 1 / (int(self.num_batches_tracked) + 1))
        if len(x) > 1:
            return super().forward(x)
        # One word has no variance.
        return F.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


NETWORKS: dict[type[WordModel], Any] = {
    BiLstm: BiLstmNetwork,
    TextCnn: TextCnnNetwork,
    StackedCnn: StackedCnnNetwork,
}
