"""A model that predicts on packed batches."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.engines.by_size import batches_by_size, in_row_order
from harness.engines.model import unwrap
from harness.engines.packed import checks
from harness.engines.packed.attention import best_layout
from harness.engines.packed.batch import Batch, Packer, Shape
from harness.engines.packed.encoder import Autocast, Encoder
from harness.engines.packed.families import anatomy
from harness.engines.tokens import Tokens
from harness.measure.device import DTYPES

PREDICTION_TOKENS = {"cpu": 1024, "cuda": 4096}


class PackedModel:
    def __init__(
        self, model: Any, tokenizer: Any, device: torch.device, precision: str, autocast: Autocast
    ) -> None:
        self._parts = anatomy(unwrap(model))
        self._tokenizer, self._autocast = tokenizer, autocast
        self._device, self._dtype = device, DTYPES[precision]
        self._on_gpu = device.type == "cuda"
        self._width = self._parts.layers[0].projection.in_features
        # First the encoder, so that frozen layers never lie on the device in fp32 all at once.
        self.encoder = Encoder(self._parts, self._dtype, device, autocast)
        self.model = model.to(device)

    def packer_of(self, tokens: Tokens) -> Packer:
        return Packer(
            tokens,
            best_layout(self._device, self._dtype, self._width // self._parts.heads),
            self._parts.pad_id,
            # Each new shape costs a graph on a GPU, and a new kernel for bf16 on a CPU.
            multiple=64 if self._on_gpu else 1 if self._dtype == torch.float32 else 32,
        )

    @torch.no_grad()
    def logits(self, tokens: Tokens) -> np.ndarray:
        self.set_training(False)
        logits = map(self.encoder.classify, self.features(tokens))
        return in_row_order(logits, tokens.lengths).cpu().numpy()

    def features(self, tokens: Tokens) -> Iterable[Tensor]:
        """What the head reads, batch by batch, with the longest rows first."""
        packer, budget = self.packer_of(tokens), PREDICTION_TOKENS[self._device.type]
        for rows in batches_by_size(tokens.lengths, budget):
            yield self.encoder.pooled(self.on_device(*packer.pack(rows)))

    def set_training(self, training: bool) -> None:
        self.model.train(training)
        self.encoder.dropout.training = training

    def on_device(self, shape: Shape, packed: np.ndarray) -> Batch:
        return Batch.view(shape, torch.from_numpy(packed).to(self._device, non_blocking=True))

    def check_forward(self, tokens: Tokens, rows: np.ndarray) -> None:
        self.set_training(False)
        if self._parts.windows:  # short rows would not show a fault in one
            rows = np.append(rows, tokens.lengths.argmax())
        padded = self._tokenizer.pad([tokens[row] for row in rows], return_tensors="pt")
        with torch.no_grad(), self._autocast():
            library = self.model(**padded.to(self._device), output_hidden_states=True)
        states, real = library.hidden_states[-1].float(), padded["attention_mask"][..., None]
        pooled = (states * real).sum(1) / real.sum(1) if self._parts.mean_pooling else states[:, 0]
        batch = self.on_device(*self.packer_of(tokens).pack(rows))
        checks.check_forward(self.encoder, batch, pooled, library.logits, self._dtype)
