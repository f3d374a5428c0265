"""A batch as one run of tokens, with the indices that attention needs.

The host builds it as a single int32 array, so that one copy takes it to the device.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from torch import Tensor

from harness.engines.tokens import Tokens

Layout = Literal["ragged", "padded", "grouped"]
"""How attention sees the rows: as they lie, in one padded block, or in blocks of like length."""

BLOCK_COST = 1024  # a further block costs about as much as this many query-key pairs on a CPU
BLOCK_PAIRS = 2**17  # a larger block's scores leave the cache, and the allocator's own memory


class Shape(NamedTuple):
    """All that a CUDA graph fixes. `tokens` includes the filler after the last row."""

    tokens: int
    blocks: tuple[tuple[int, int], ...]
    """The rows and the padded length of each block. Empty for the ragged layout."""
    rows: int
    longest: int


@dataclass(frozen=True)
class Batch:
    shape: Shape
    ids: Tensor
    positions: Tensor
    types: Tensor
    labels: Tensor
    firsts: Tensor
    """Each row's first token."""
    bounds: Tensor
    """Where each row starts, longest row first; then where the filler starts and ends."""
    slot_tokens: Tensor
    """For each slot of the blocks, the token that fills it."""
    slot_is_real: Tensor
    token_slots: Tensor

    @classmethod
    def view(cls, shape: Shape, packed: Tensor) -> Self:
        tokens, rows = shape.tokens, shape.rows
        slots = sum(count * length for count, length in shape.blocks)
        sizes = [tokens] * 3 + [rows, rows, rows + 2, slots, slots, tokens if slots else 0]
        return cls(shape, *packed.split(sizes))


@dataclass(frozen=True)
class Packer:
    tokens: Tokens
    layout: Layout
    pad_id: int | None
    multiple: int = 1
    """Above 1, token counts are rounded up to few sizes, each a multiple of this."""

    def shape(self, rows: np.ndarray) -> Shape:
        lengths = sorted(self.tokens.lengths[rows].tolist(), reverse=True)
        total = sum(lengths)
        # Eight sizes for each doubling: few shapes, and at most an eighth of filler.
        step = max(self.multiple, 2 ** (total.bit_length() - 4)) if self.multiple > 1 else 1
        tokens = _round_up(total, step)
        if self.layout == "ragged":
            return Shape(tokens, (), len(rows), _round_up(max(lengths[0], step), 128))
        if self.layout == "grouped":
            return Shape(tokens, _blocks(lengths), len(rows), lengths[0])
        longest = _round_up(lengths[0], max(16, 2 ** (lengths[0].bit_length() - 3)))
        return Shape(tokens, ((len(rows), longest),), len(rows), longest)

    def pack(self, rows: np.ndarray, labels: np.ndarray | None = None) -> tuple[Shape, np.ndarray]:
        shape, source = self.shape(rows), self.tokens
        order = np.argsort(-source.lengths[rows], kind="stable")
        lengths = source.lengths[rows[order]]
        starts = np.cumsum(lengths) - lengths
        total = int(lengths.sum())
        places = np.arange(total) - starts.repeat(lengths)
        picked = source.starts[rows[order]].repeat(lengths) + places

        ids, positions, types = per_token = np.zeros((3, shape.tokens), np.int32)
        ids[:total] = source.ids[picked]
        positions[:total] = self._positions(ids[:total], places, starts, lengths)
        if source.types.size:
            types[:total] = source.types[picked]
        parts = [
            per_token.ravel(),
            np.zeros(len(rows)) if labels is None else labels[rows],
            starts[order.argsort()],
            starts,
            np.array([total, shape.tokens]),
        ]
        if shape.blocks:
            counts, padded = zip(*shape.blocks, strict=True)
            widths = np.repeat(padded, counts)
            token_slots = np.zeros(shape.tokens, np.int32)
            token_slots[:total] = (np.cumsum(widths) - widths).repeat(lengths) + places
            slot_tokens, slot_is_real = starts.repeat(widths), np.zeros(widths.sum())
            slot_tokens[token_slots[:total]] = np.arange(total)
            slot_is_real[token_slots[:total]] = 1
            parts += [slot_tokens, slot_is_real, token_slots]
        return shape, np.concatenate(parts, dtype=np.int32, casting="unsafe")

    def _positions(
        self, ids: np.ndarray, places: np.ndarray, starts: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        if self.pad_id is None:
            return places
        # RoBERTa does not count a padding token, even one that a text spells out.
        counted = ids != self.pad_id
        so_far = np.cumsum(counted)
        return (so_far - (so_far - counted)[starts].repeat(lengths)) * counted + self.pad_id


def _blocks(lengths: list[int]) -> tuple[tuple[int, int], ...]:
    """Start a new block when one is full, or padding the remaining rows would cost more."""
    blocks = [[0, lengths[0]]]
    for place, length in enumerate(lengths):
        rows, padded = blocks[-1]
        waste = (padded**2 - length**2) * (len(lengths) - place)
        is_full = rows and (rows + 1) * padded**2 > BLOCK_PAIRS
        if is_full or (waste > BLOCK_COST and length < 0.8 * padded):
            blocks.append([0, length])
        blocks[-1][0] += 1
    return tuple((count, length) for count, length in blocks)


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
