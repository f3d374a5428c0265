"""A batch of texts laid end to end, and the operations that keep each text to itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

# The padded words whose saving pays for one more call of an LSTM.
BLOCK_COST = {"cpu": 200, "cuda": 50_000}


class Layout:
    """A tensor in this layout has a row for each word."""

    def __init__(self, ids: np.ndarray, lengths: np.ndarray, device: torch.device) -> None:
        self._lengths, self._device = lengths, device
        self._starts = lengths.cumsum() - lengths
        self.ids = self._tensor(ids)

    def windows(self, x: Tensor, width: int) -> Tensor:
        """Each word's row beside its neighbours', with zeros beyond its text's ends."""
        starts = self._starts.repeat(self._lengths)[:, None]
        ends = starts + self._lengths.repeat(self._lengths)[:, None]
        places = np.arange(len(x))[:, None] + np.arange(width) - (width - 1) // 2
        places[(places < starts) | (places >= ends)] = len(x)
        with_zeros = F.pad(x, (0, 0, 0, 1))
        return with_zeros.index_select(0, self._tensor(places.ravel())).view(len(x), -1)

    def maximum(self, x: Tensor) -> Tensor:
        """Of each column, over each text."""
        if x.requires_grad:
            return torch.segment_reduce(x, "max", lengths=self._tensor(self._lengths), unsafe=True)
        # On a CPU this is several times faster, but its gradient is slower.
        texts = self._tensor(np.arange(len(self._lengths)).repeat(self._lengths))
        top = x.new_full((len(self._lengths), x.shape[1]), -torch.inf)
        return top.scatter_reduce_(0, texts[:, None].expand_as(x), x, "amax")

    @cached_property
    def directions(self) -> tuple["Direction", "Direction"]:
        return self._direction(backwards=False), self._direction(backwards=True)

    def _direction(self, backwards: bool) -> "Direction":
        blocks, real = [], []
        for texts in self._of_like_length():
            last = self._lengths[texts] - 1
            times = np.arange(last.max() + 1)[:, None]
            steps = np.minimum(times, last)
            blocks.append(self._starts[texts] + (last - steps if backwards else steps))
            real.append((times <= last).ravel())
        places = np.flatnonzero(np.concatenate(real))
        back = np.empty_like(places)
        back[np.concatenate([block.ravel() for block in blocks])[places]] = places
        return Direction([self._tensor(block) for block in blocks], self._tensor(back))

    def _of_like_length(self) -> Iterator[np.ndarray]:
        texts = np.argsort(-self._lengths, kind="stable")
        while len(texts):
            lengths = self._lengths[texts]
            saved = (lengths[0] - lengths) * np.arange(len(texts), 0, -1)
            cut = saved.argmax() if saved.max() > BLOCK_COST[self._device.type] else len(texts)
            yield texts[:cut]
            texts = texts[cut:]

    def _tensor(self, numbers: np.ndarray) -> Tensor:
        return torch.from_numpy(numbers).to(self._device, torch.long, non_blocking=True)


@dataclass(frozen=True)
class Direction:
    """Texts in blocks, with the padding after their words in the order of reading.

    No word sees padding, as with a PackedSequence, which has no fast kernel on a CPU.
    """

    blocks: list[Tensor]
    """Word numbers, of shape (time, texts)."""
    back: Tensor
    """Each word's place in the blocks."""

    def read(self, lstm: torch.nn.Module, x: Tensor) -> Tensor:
        states = [
            lstm(x.index_select(0, block.flatten()).unflatten(0, block.shape))[0].flatten(0, 1)
            for block in self.blocks
        ]
        return (torch.cat(states) if len(states) > 1 else states[0]).index_select(0, self.back)
