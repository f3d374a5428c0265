"""The forward pass on packed tokens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import torch
from torch import Tensor

from harness.engines.packed.attention import Attention
from harness.engines.packed.batch import Batch
from harness.engines.packed.dense import Dense, working_copies
from harness.engines.packed.dropout import Dropout
from harness.engines.packed.families import Anatomy, Layer

Autocast = Callable[[], AbstractContextManager]
Rotation = tuple[Tensor, Tensor]


class Encoder:
    """As under autocast, products run in `dtype` while the residual stream and norms stay fp32."""

    def __init__(
        self, parts: Anatomy, dtype: torch.dtype, device: torch.device, autocast: Autocast
    ) -> None:
        self.dropout = Dropout()
        self._parts, self._dtype, self._autocast = parts, dtype, autocast
        self._blocks = [_Block(layer, dtype, device, self.dropout) for layer in parts.layers]

    def __call__(self, batch: Batch) -> Tensor:
        return self.classify(self.pooled(batch))

    def pooled(self, batch: Batch) -> Tensor:
        """For each row, the vector that the head reads."""
        parts = self._parts
        with self._autocast():
            x = parts.embed(batch.ids[None], batch.positions[None], batch.types[None])
        x = x.squeeze(0).float()
        attention = self.attention(batch)
        rotaries = {layer.rotary for layer in parts.layers}
        rotations = {rotary: rotary(batch.positions) if rotary else None for rotary in rotaries}
        for layer, block in zip(parts.layers, self._blocks, strict=True):
            copies = working_copies(block.trained, self._dtype)
            # Where the head reads only first tokens, the last layer finishes only those.
            only = batch.firsts if block is self._blocks[-1] and not parts.mean_pooling else None
            x = block(x, attention, rotations[layer.rotary], copies, only)
        x = parts.final_norm(x)
        return _row_means(x, batch) if parts.mean_pooling else x

    def classify(self, pooled: Tensor) -> Tensor:
        with self._autocast():
            return self._parts.head(pooled[:, None]).float()

    def attention(self, batch: Batch) -> Attention:
        return Attention(batch, self._parts.heads, self._dtype, self.dropout)


class _Block:
    def __init__(
        self, layer: Layer, dtype: torch.dtype, device: torch.device, dropout: Dropout
    ) -> None:
        self._layer, self._dropout = layer, dropout
        apart = _usable_in_place(layer.qkv[0].weight, dtype, device)
        products = [[each] for each in layer.qkv] if apart else [layer.qkv]
        self._qkv = [Dense(product, dtype, device) for product in products]
        self._projection = Dense([layer.projection], dtype, device)
        self._up = Dense([layer.up], dtype, device)
        self._down = Dense([layer.down], dtype, device)
        in_order = (*self._qkv, self._projection, self._up, self._down)
        self.trained = [stack for dense in in_order for stack in dense.trained]

    def __call__(
        self,
        x: Tensor,
        attention: Attention,
        rotation: Rotation | None,
        copies: Iterator[Tensor],
        only: Tensor | None,
    ) -> Tensor:
        layer, dropout, first = self._layer, self._dropout, self._layer.norm_first
        source = layer.attention_norm(x) if first else x
        outputs = [output for dense in self._qkv for output in dense(source, copies, dropout)]
        query, key, value = outputs if len(outputs) == 3 else outputs[0].chunk(3, 1)
        if rotation:
            query, key = _rotate(query, *rotation), _rotate(key, *rotation)
        mixed = attention(query, key, value, layer.attention_rate, layer.window)
        if only is not None:
            x, mixed = x.index_select(0, only), mixed.index_select(0, only)
        [update] = self._projection(mixed, copies, dropout)
        x = x + dropout(update, layer.projection_rate)
        x = x if first else layer.attention_norm(x)
        [wide] = self._up(layer.output_norm(x) if first else x, copies, dropout)
        [update] = self._down(layer.activation(wide), copies, dropout)
        x = x + dropout(update, layer.down_rate)
        return x if first else layer.output_norm(x)


def _usable_in_place(weight: Tensor, dtype: torch.dtype, device: torch.device) -> bool:
    """Such a weight can stay in the model's mapped file, where joining it to others would copy."""
    return not weight.requires_grad and dtype == torch.float32 and device.type == "cpu"


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    heads = x.float().unflatten(1, (-1, cos.shape[1]))
    front, back = heads.chunk(2, 2)
    turned = heads * cos[:, None] + torch.cat([-back, front], 2) * sin[:, None]
    return turned.flatten(1).to(x.dtype)


def _row_means(x: Tensor, batch: Batch) -> Tensor:
    """Positions must count from 0. The filler's are all 0, so it belongs to no row."""
    row_starts = torch.arange(len(x), device=x.device) - batch.positions
    members = (batch.firsts[:, None] == row_starts).to(x.dtype)
    return members @ x / members.sum(1, keepdim=True)
