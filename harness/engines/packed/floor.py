"""The matrix work that no engine can avoid."""

from typing import Any

from harness.engines.model import unwrap
from harness.engines.packed.families import NotCovered, anatomy
from harness.engines.recipe import Recipe
from harness.engines.tokens import Tokens
from harness.methods.transformer import HeadOnly


def step_flops(model: Any, tokens: Tokens, recipe: Recipe) -> float | None:
    """For the mean step: the dense layers on real tokens. Attention and adapters are left out."""
    if isinstance(recipe.settings, HeadOnly):  # its body takes no part in a step
        return None
    try:
        parts = anatomy(unwrap(model))
    except NotCovered:
        return None
    total, all_tokens = 0, int(tokens.lengths.sum())
    for layer in parts.layers:
        # In the last layer only keys and values are needed beyond each row's first token.
        needed = len(tokens) if layer is parts.layers[-1] and not parts.mean_pooling else all_tokens
        qkv = _size(layer.qkv) // 3 * (needed + 2 * all_tokens)
        others = _size([layer.projection, layer.up, layer.down]) * needed
        if layer.up.weight.requires_grad:
            total += 3 * (qkv + others)
        else:  # no gradient for the weights, and none for the embeddings
            total += (1 if layer is parts.layers[0] else 2) * qkv + 2 * others
    return 2 * total / recipe.steps_per_epoch


def _size(layers: list[Any]) -> int:
    return sum(layer.weight.numel() for layer in layers)
