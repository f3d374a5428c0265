"""The methods, by the name that a suite gives them. Each family's file lists its own."""

from harness.methods import counts, embedding, predictions, transformer, words, zero_shot
from harness.methods.base import Method

METHODS: dict[str, type[Method]] = {
    **transformer.METHODS,
    **embedding.METHODS,
    **words.METHODS,
    **counts.METHODS,
    **zero_shot.METHODS,
    **predictions.METHODS,
}
