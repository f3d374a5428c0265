"""Dense layers and their adapters, computed in the working precision on the model's parameters."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor

from harness.engines.packed.dropout import Dropout
from harness.engines.packed.families import NotCovered

Stack = list[Tensor]
"""Parameters that are used as one tensor, joined along their first axis."""


class Adapter(NamedTuple):
    output: int
    scale: float
    rate: float


class Dense:
    """Linear layers that read the same input, as one product."""

    def __init__(self, layers: Sequence[Any], dtype: torch.dtype, device: torch.device) -> None:
        for layer in layers:
            if type(layer) not in (torch.nn.Linear, LoraLinear):
                raise NotCovered(f"packed does not cover the layer {layer!r}")
            if isinstance(layer, LoraLinear) and layer.use_dora["default"]:
                raise NotCovered("packed does not cover DoRA")
        self._widths = [layer.out_features for layer in layers]
        self._adapters: list[Adapter] = []
        self.trained: list[Stack] = []
        """What a call needs from `working_copies`, in order."""
        base = [[layer.weight for layer in layers]]
        if layers[0].bias is not None:
            base.append([layer.bias for layer in layers])
        self._base_count = len(base)
        if layers[0].weight.requires_grad:
            self._frozen = None
            self.trained += base
        else:
            self._frozen = [_freeze(stack, dtype, device) for stack in base]
        for output, layer in enumerate(layers):
            if isinstance(layer, LoraLinear):
                rate = getattr(layer.lora_dropout["default"], "p", 0.0)
                self._adapters.append(Adapter(output, layer.scaling["default"], rate))
                self.trained += [[layer.lora_A["default"].weight], [layer.lora_B["default"].weight]]

    def __call__(self, x: Tensor, copies: Iterator[Tensor], dropout: Dropout) -> list[Tensor]:
        weight, *bias = self._frozen or islice(copies, self._base_count)
        x = x.to(weight.dtype)
        joined = F.linear(x, weight, *bias)
        outputs = list(joined.split(self._widths, 1)) if len(self._widths) > 1 else [joined]
        for output, scale, rate in self._adapters:
            down, up = next(copies), next(copies)
            narrow = F.linear(dropout(x, rate), down)
            outputs[output] = torch.addmm(outputs[output], narrow, up.T, alpha=scale)
        return outputs


def working_copies(stacks: list[Stack], dtype: torch.dtype) -> Iterator[Tensor]:
    """Each stack as one tensor of `dtype`. Gradients flow back to the fp32 parameters."""
    if dtype == torch.float32 or not stacks:
        return (stack[0] if len(stack) == 1 else torch.cat(stack) for stack in stacks)
    heights = [[len(tensor) for tensor in stack] for stack in stacks]
    return iter(_CastTogether.apply(heights, dtype, *chain(*stacks)))


class _CastTogether(torch.autograd.Function):
    """Autocast's casts, in one kernel a direction where it launches one a tensor."""

    @staticmethod
    def forward(ctx: Any, heights: list[list[int]], dtype: torch.dtype, *tensors: Tensor) -> Any:
        ctx.heights = heights
        copies, first = [], 0
        for stack in heights:
            copies.append(
                tensors[first].new_empty(sum(stack), *tensors[first].shape[1:], dtype=dtype)
            )
            first += len(stack)
        torch._foreach_copy_(_unstack(copies, heights), tensors)
        return tuple(copies)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        pieces = _unstack([gradient.contiguous() for gradient in gradients], ctx.heights)
        widened = [torch.empty_like(piece, dtype=torch.float32) for piece in pieces]
        torch._foreach_copy_(widened, pieces)
        return None, None, *widened


def _unstack(joined: Sequence[Tensor], heights: list[list[int]]) -> list[Tensor]:
    return [piece for x, stack in zip(joined, heights, strict=True) for piece in x.split(stack)]


def _freeze(stack: Stack, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Cast and join once. The parameters become views of the result, so there is one copy."""
    joined = (stack[0] if len(stack) == 1 else torch.cat(stack)).detach().to(device).to(dtype)
    for parameter, view in zip(stack, joined.split([len(x) for x in stack]), strict=True):
        parameter.data = view
    return joined
