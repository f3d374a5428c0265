"""The matrix work that no engine can avoid."""

from typing import Any

from harness.engines.model import unwrap
from harness.engines.packed.families import NotCovered, anatomy
from harness.engines.recipe import Recipe
from harness.engines.tokens import Tokens


def step_flops(model: Any, tokens: Tokens, recipe: Recipe) -> float | None:
    """For the mean step: the dense layers on real tokens. Attention and adapters are left out."""
    try:
        layers = anatomy(unwrap(model)).layers
    except NotCovered:
        return None
    total, all_tokens = 0, int(tokens.lengths.sum())
    for layer in layers:
        # In the last layer only keys and values are needed beyond each row's first token.
        needed = len(tokens) if layer is layers[-1] else all_tokens
        for dense in (layer.query, layer.key, layer.value, layer.projection, layer.up, layer.down):
            rows = all_tokens if dense in (layer.key, layer.value) else needed
            reads_embeddings = layer is layers[0] and dense in (layer.query, layer.key, layer.value)
            trained = dense.weight.requires_grad
            products = 3 if trained else 1 if reads_embeddings else 2
            total += 2 * products * rows * dense.weight.numel()
    return total / recipe.steps_per_epoch
