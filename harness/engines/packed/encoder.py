"""The forward pass on packed tokens."""

from collections.abc import Iterator

import torch
from accelerate import Accelerator
from torch import Tensor

from harness.engines.packed.attention import Attention
from harness.engines.packed.batch import Batch
from harness.engines.packed.dense import Dense, working_copies
from harness.engines.packed.dropout import Dropout
from harness.engines.packed.families import Anatomy, Layer


class Encoder:
    """As under autocast, products run in `dtype` while the residual stream and norms stay fp32."""

    def __init__(
        self,
        parts: Anatomy,
        dtype: torch.dtype,
        accelerator: Accelerator,
    ) -> None:
        self.dropout = Dropout()
        self._parts, self._dtype, self._autocast = parts, dtype, accelerator.autocast
        self._blocks = [
            _Block(layer, dtype, accelerator.device, self.dropout) for layer in parts.layers
        ]

    def __call__(self, batch: Batch) -> Tensor:
        return self.classify(self.first_tokens(batch))

    def first_tokens(self, batch: Batch) -> Tensor:
        with self._autocast():
            x = self._parts.embed(batch.ids[None], batch.positions[None], batch.types[None])
        x = x.squeeze(0).float()
        attention = self.attention(batch)
        for block in self._blocks:
            copies = working_copies(block.trained, self._dtype)
            # The head reads only first tokens, so the last layer finishes only those.
            x = block(x, attention, copies, batch.firsts if block is self._blocks[-1] else None)
        return x

    def classify(self, first_tokens: Tensor) -> Tensor:
        with self._autocast():
            return self._parts.head(first_tokens[:, None]).float()

    def attention(self, batch: Batch) -> Attention:
        return Attention(batch, self._parts.heads, self._dtype, self.dropout)


class _Block:
    def __init__(
        self, layer: Layer, dtype: torch.dtype, device: torch.device, dropout: Dropout
    ) -> None:
        self._layer, self._dropout = layer, dropout
        self._qkv = Dense([layer.query, layer.key, layer.value], dtype, device)
        self._projection = Dense([layer.projection], dtype, device)
        self._up = Dense([layer.up], dtype, device)
        self._down = Dense([layer.down], dtype, device)
        in_order = (self._qkv, self._projection, self._up, self._down)
        self.trained = [stack for dense in in_order for stack in dense.trained]

    def __call__(
        self, x: Tensor, attention: Attention, copies: Iterator[Tensor], only: Tensor | None
    ) -> Tensor:
        layer, dropout = self._layer, self._dropout
        query, key, value = self._qkv(x, copies, dropout)
        mixed = attention(query, key, value, layer.attention_rate)
        if only is not None:
            x, mixed = x.index_select(0, only), mixed.index_select(0, only)
        [update] = self._projection(mixed, copies, dropout)
        x = layer.attention_norm(x + dropout(update, layer.projection_rate))
        [wide] = self._up(x, copies, dropout)
        [update] = self._down(layer.activation(wide), copies, dropout)
        return layer.output_norm(x + dropout(update, layer.down_rate))
