"""Tokenised texts, stored end to end without padding."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from time import perf_counter
from typing import Any, Self

import numpy as np

from harness.data.clean import clean, load_libraries
from harness.data.examples import Examples
from harness.methods.transformer import FineTuning

CHUNK_ROWS = 2048  # the tokenizer's own output takes about 100 bytes a token


@dataclass(frozen=True)
class Tokens:
    ids: np.ndarray
    types: np.ndarray
    """Which text of a pair each token is from. Empty where the model takes no types."""
    lengths: np.ndarray
    cut: np.ndarray
    """For each row, whether `max_length` cut it."""
    seconds: float = 0.0
    """What cleaning and tokenising took."""

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> dict[str, list[int]]:
        """One row, as the tokenizer would give it."""
        span = slice(self.starts[row], self.starts[row] + self.lengths[row])
        features = {"input_ids": self.ids[span].tolist()}
        if self.types.size:
            features["token_type_ids"] = self.types[span].tolist()
        return features

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def save(self, path: Path) -> None:
        np.savez(path, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)


def tokenize(tokenizer: Any, examples: Examples, settings: FineTuning) -> Tokens:
    load_libraries(settings.clean)
    began = perf_counter()
    columns = [examples.texts] if examples.pairs is None else [examples.texts, examples.pairs]
    chunks = [
        _tokenize_chunk(
            tokenizer,
            [clean(column[start : start + CHUNK_ROWS], settings.clean) for column in columns],
            settings.max_length,
        )
        for start in range(0, len(examples), CHUNK_ROWS)
    ]
    ids, types, lengths, cut = (np.concatenate(part) for part in zip(*chunks, strict=True))
    return Tokens(ids, types, lengths, cut, perf_counter() - began)


def _tokenize_chunk(
    tokenizer: Any, columns: list[list[str]], max_length: int
) -> tuple[np.ndarray, ...]:
    def encode(columns: list[list[str]], limit: int) -> Any:
        return tokenizer(*columns, truncation=True, max_length=limit, return_attention_mask=False)

    if len(columns) == 2 and not _separates_pairs(tokenizer):
        columns = [columns[0], [(tokenizer.eos_token or "\n") + text for text in columns[1]]]
    encoded = encode(columns, max_length)
    # A decoder's tokenizer adds no special token, so an empty text would be an empty row.
    ids = [row or [tokenizer.pad_token_id] for row in encoded["input_ids"]]
    types = [row or [0] for row in encoded.get("token_type_ids", [])]
    lengths = np.array([len(row) for row in ids])
    cut = lengths == max_length
    if cut.any():
        full = np.flatnonzero(cut)
        longer = encode([[column[row] for row in full] for column in columns], max_length + 1)
        cut[full] = [len(row) > max_length for row in longer["input_ids"]]
    return (
        np.fromiter(chain.from_iterable(ids), np.int32),
        np.fromiter(chain.from_iterable(types), np.int8),
        lengths,
        cut,
    )


def _separates_pairs(tokenizer: Any) -> bool:
    """Most decoders' tokenizers run the two texts together."""
    return tokenizer.num_special_tokens_to_add(pair=True) > tokenizer.num_special_tokens_to_add()
