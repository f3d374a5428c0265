"""Training steps of both engines on shapes and lengths that neither was tuned to."""

import numpy as np
import pytest
import torch

from harness.data.examples import Examples
from harness.measure.device import resolve_precision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STEPS = {"cpu": 3, "cuda": 50}[DEVICE]
WORDS = {"vocab_size": 30522, "num_attention_heads": 12}
MINILM = "bert", WORDS | {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
BERT = "bert", WORDS | {"hidden_size": 768, "num_hidden_layers": 12, "intermediate_size": 3072}
DISTILBERT = "distilbert", WORDS | {"hidden_size": 768, "num_hidden_layers": 6, "hidden_dim": 3072}
MODERNBERT = "modernbert", MINILM[1] | {"classifier_pooling": "mean"}
SHORT = range(8, 46)
# The model, the batch size, and the lengths in tokens that texts are drawn from.
CASES = {
    "MiniLM": (MINILM, 16, SHORT),
    "DistilBERT": (DISTILBERT, 16, SHORT),
    "BERT": (BERT, 16, SHORT),
    "ModernBERT": (MODERNBERT, 16, SHORT),
    "ModernBERT-400-tokens": (MODERNBERT, 8, [400]),
    "batch-4": (MINILM, 4, SHORT),
    "batch-128": (MINILM, 128, SHORT),
    "400-tokens": (MINILM, 8, [400]),
    "10-and-500-tokens": (MINILM, 8, [10, 500]),
}


@pytest.mark.parametrize("engine", ["packed", "stock"])
@pytest.mark.parametrize("method", ["lora", "full"])
@pytest.mark.parametrize("case", CASES)
def test_steps(benchmark, rig, case, method, engine):
    (family, shape), batch_size, lengths = CASES[case]
    numbers = np.arange(STEPS * batch_size)
    texts = ["the " * (n - 2) for n in np.random.default_rng(0).choice(lengths, len(numbers))]
    timed = rig(
        engine,
        family,
        method,
        shape=shape,
        rows=Examples(texts, None, numbers % 3, numbers, numbers),
        dropout=True,
        device=DEVICE,
        precision=resolve_precision("auto", DEVICE),
        lr=1e-5,
        epochs=1,
        batch_size=batch_size,
        max_length=512,
    )
    timed.engine.warm_up()
    judge = timed.judge(lambda loss: True)
    benchmark.group = f"{case}, {method}: {STEPS} steps"
    benchmark.pedantic(timed.engine.train, [judge])
    assert all(weights.isfinite().all() for weights in timed.weights().values())
