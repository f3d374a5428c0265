"""Attention within each row of a packed batch."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from harness.engines.packed.batch import Batch, Layout
from harness.engines.packed.dropout import Dropout

# Not cuDNN's kernel, which is compiled anew for each shape.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def best_layout(device: torch.device, dtype: torch.dtype, head_width: int) -> Layout:
    if device.type == "cpu":
        return "grouped"
    has_flash = (
        torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
        and dtype != torch.float32
        and head_width % 8 == 0
        and head_width <= 128
    )
    # Older cards pad, because their ragged kernel draws other dropout masks in its backward pass.
    return "ragged" if has_flash else "padded"


class Attention:
    """Made once a batch. It takes and returns tensors of shape (tokens, width)."""

    def __init__(self, batch: Batch, heads: int, dtype: torch.dtype, dropout: Dropout) -> None:
        self._batch, self._heads, self._dropout = batch, heads, dropout
        # A CPU's bf16 products are slow on small matrices of ever new shapes.
        self._dtype = dtype if batch.ids.is_cuda else torch.float32
        if blocks := batch.shape.blocks:
            self._sizes = [rows * length for rows, length in blocks]
            bias = batch.slot_is_real.to(self._dtype).log()  # 0, or minus infinity for padding
            self._biases: dict[int | None, list[Tensor]] = {}
            self._biases[None] = [
                part.view(rows, 1, 1, length)
                for part, (rows, length) in zip(bias.split(self._sizes), blocks, strict=True)
            ]

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, rate: float, window: int | None = None
    ) -> Tensor:
        """With a window, a token sees only that many tokens to each side."""
        attend = self._in_blocks if self._batch.shape.blocks else self._ragged
        heads = (x.unflatten(1, (self._heads, -1)) for x in (query, key, value))
        return attend(*heads, rate=rate, window=window).flatten(1)

    def _ragged(self, *inputs: Tensor, rate: float, window: int | None) -> Tensor:
        # The public `varlen_attn` wraps this operator, but fixes dropout at zero.
        bounds, longest = self._batch.bounds, self._batch.shape.longest
        sides = {} if window is None else {"window_size_left": window, "window_size_right": window}
        rate = self._dropout.rate(rate)
        return torch.ops.aten._flash_attention_forward(
            *inputs, bounds, bounds, longest, longest, rate, False, False, **sides
        )[0]

    def _in_blocks(self, *inputs: Tensor, rate: float, window: int | None) -> Tensor:
        batch = self._batch
        padded = [
            x.index_select(0, batch.slot_tokens).to(self._dtype).split(self._sizes) for x in inputs
        ]
        if window is not None and window not in self._biases:
            self._biases[window] = [_windowed(bias, window) for bias in self._biases[None]]
        outputs = []
        for size, bias, *block in zip(
            batch.shape.blocks, self._biases[window], *padded, strict=True
        ):
            query, key, value = (x.unflatten(0, size).transpose(1, 2) for x in block)
            outputs.append(
                self._attend(query, key, value, bias, rate).transpose(1, 2).flatten(0, 1)
            )
        slots = outputs[0] if len(outputs) == 1 else torch.cat(outputs)
        return slots.index_select(0, batch.token_slots).to(inputs[0].dtype)

    def _attend(
        self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor, rate: float
    ) -> Tensor:
        rate = self._dropout.rate(rate)
        if query.is_cuda or not rate:
            with sdpa_kernel(KERNELS):
                return F.scaled_dot_product_attention(query, key, value, bias, rate)
        # A CPU has no fused kernel with dropout, and the fallback draws its masks slowly.
        scores = torch.add(bias, query @ key.mT, alpha=query.shape[-1] ** -0.5)
        return self._dropout(scores.softmax(-1), rate) @ value


def _windowed(bias: Tensor, window: int) -> Tensor:
    if bias.shape[-1] <= window + 1:
        return bias
    places = torch.arange(bias.shape[-1], device=bias.device)
    is_far = (places[:, None] - places).abs() > window
    # Padding gets no window: far from any token it would see nothing, and give NaN.
    return torch.where(is_far & (bias.mT == 0), -torch.inf, bias)
