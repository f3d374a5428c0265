"""A frozen transformer that turns each text into one vector."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from transformers import AutoModel, AutoModelForTextEncoding

from harness.data.clean import clean
from harness.data.examples import Examples
from harness.engines.by_size import map_by_size
from harness.engines.folder import check_vocabulary, from_weights, read_config, read_weights
from harness.engines.model import load_tokenizer
from harness.engines.networks.network import join_pairs
from harness.engines.networks.pooling import Pooling
from harness.engines.tokens import Tokens, tokenize
from harness.measure.device import DTYPES
from harness.methods.embedding import Embedding

# A checkpoint's own head is left out on purpose, which is no cause for a warning.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}


def body_class(config: Any) -> Any:
    """Of T5 and its kin, only the encoder."""
    is_encoder = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    return AutoModelForTextEncoding if is_encoder else AutoModel


def load_body(source: str | Path, precision: str, saved: bool = False) -> Any:
    """A `saved` folder may be a stranger's, so its weights are read as safetensors alone."""
    config = read_config(source)
    config.use_cache = False
    kind, options = body_class(config), {"dtype": DTYPES[precision], "output_loading_info": True}
    if saved:
        body, loading = from_weights(kind, config, read_weights(Path(source)), **options)
    else:
        body, loading = kind.from_pretrained(
            source, config=config, trust_remote_code=False, use_kernels=False, **options
        )
    if lacking := sorted(name for name in loading["missing_keys"] if "pooler." not in name):
        raise ValueError(f"its weights lack {lacking[0]} and {len(lacking) - 1} more")
    return body


class Encoder:
    def __init__(self, settings: Embedding, folder: Path, body: Any, device: Any) -> None:
        self._settings, self._body = settings, body.to(device)
        self._tokenizer = load_tokenizer(folder)
        check_vocabulary(self._tokenizer, folder)
        self._pooling = Pooling(folder, settings.pooling).to(device)
        # cuDNN's attention is compiled for each new shape, which costs seconds as lengths vary.
        torch.backends.cuda.enable_cudnn_sdp(False)

    def count_parameters(self) -> int:
        return sum(p.numel() for part in (self._body, self._pooling) for p in part.parameters())

    @torch.no_grad()
    def embed(self, examples: Examples) -> tuple[Tensor, float]:
        """A vector a row, and the share of rows that `max_length` cut.

        The two texts of a pair are read apart, as such encoders are trained to.
        """
        tokens = self._tokenize(examples.texts + (examples.pairs or []))
        budget = BATCH_TOKENS[self._body.device.type]
        vectors = map_by_size(lambda rows: self._vectors(tokens, rows), tokens.lengths, budget)
        cut = float(tokens.cut.reshape(-1, len(examples)).any(0).mean())
        return vectors if examples.pairs is None else join_pairs(vectors), cut

    def save(self, folder: Path) -> None:
        self._body.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        self._pooling.copy_to(folder)

    def _tokenize(self, texts: list[str]) -> Tokens:
        settings, pooling = self._settings, self._pooling
        prefix = pooling.prompt if settings.prefix is None else settings.prefix
        texts = [prefix + text for text in clean(texts, settings.clean)]
        rest: Any = SimpleNamespace(
            clean="lower" if pooling.lower_case else "none", max_length=settings.max_length
        )
        return tokenize(self._tokenizer, Examples.unlabelled(texts), rest)

    def _vectors(self, tokens: Tokens, rows: np.ndarray) -> Tensor:
        lengths = tokens.lengths[rows, None]
        places = np.arange(lengths.max())
        real = places < lengths
        ids = np.full(real.shape, self._tokenizer.pad_token_id)
        ids[real] = tokens.ids[(tokens.starts[rows, None] + places)[real]]
        device = self._body.device
        input_ids, mask = (torch.from_numpy(each).to(device) for each in (ids, real))
        states = self._body(input_ids=input_ids, attention_mask=mask.long()).last_hidden_state
        return self._pooling(states, mask)
