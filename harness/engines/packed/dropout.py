"""Dropout with cheap masks."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

LEVELS = 2**16


class Dropout:
    def __init__(self) -> None:
        self.training = True
        self._bits = np.random.SFC64(0)

    def seed(self, seed: int) -> None:
        self._bits = np.random.SFC64(seed)
        torch.manual_seed(seed)

    def rate(self, rate: float) -> float:
        return rate if self.training else 0.0

    def __call__(self, x: Tensor, rate: float) -> Tensor:
        if not self.rate(rate):
            return x
        if x.is_cuda:
            return F.dropout(x, rate)
        # On a CPU, torch's own masks take a fifth of a step. One 64-bit draw serves four elements.
        threshold = min(round(rate * LEVELS), LEVELS - 1)
        draws = self._bits.random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
        kept = torch.from_numpy((draws >= threshold).view(np.uint8)).view(x.shape)
        return (x * kept).mul_(LEVELS / (LEVELS - threshold))
