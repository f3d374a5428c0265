"""Train only the head. The frozen body gives the same in every epoch, so it runs once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.engines.by_size import in_row_order
from harness.engines.epochs import EpochJudge
from harness.engines.packed.encoder import Encoder
from harness.engines.packed.learner import PackedLearner
from harness.engines.tokens import Tokens


class _Rows(NamedTuple):
    features: Tensor
    labels: Tensor


class HeadEngine(PackedLearner):
    _training_rows: _Rows
    _last: tuple[Tokens, list[Tensor]] | None = None

    @staticmethod
    def forward(encoder: Encoder, batch: _Rows) -> Tensor:
        return encoder.classify(batch.features)

    def train(self, judge: EpochJudge) -> None:
        tokens = self.packer.tokens
        with self._context.clock.phase("prepare"), torch.no_grad():
            self.set_training(False)
            features = in_row_order(super().features(tokens), tokens.lengths)
            labels = torch.tensor(self._recipe.labels, device=self._device)
        self._training_rows = _Rows(features, labels)
        super().train(judge)
        del self._training_rows

    def take_step(self, rows: np.ndarray) -> None:
        """All rows at once, whatever the accumulation: a head needs little memory."""
        picked = torch.from_numpy(rows).to(self._device, non_blocking=True)
        self.step(_Rows(*(each[picked] for each in self._training_rows)))

    def features(self, tokens: Tokens) -> Iterable[Tensor]:
        """The last are kept, since validation asks for the same after every epoch."""
        if self._last is None or self._last[0] is not tokens:
            self._last = tokens, [*super().features(tokens)]
        return self._last[1]
