"""One epoch's fit, and predict, on TweetEval: each network beside plain library code.

On a CPU each `embedding` case of 45,615 rows takes minutes. A `head` case leaves the encoder out.
"""

import numpy as np
import pytest
import torch

from harness.engines.networks.encoder import Encoder
from harness.measure.device import DTYPES, resolve_precision
from tests.benchmarks import plain_networks as plain
from tests.benchmarks.encoder import MODEL, downloaded
from tests.harness.engines.networks.trials import HEADS, KINDS, WORD_MODELS, Trial, tweets

CASES = [
    *((kind, 2000) for kind in KINDS),
    *((kind, 45_615) for kind in [*WORD_MODELS, "embedding-linear"]),
    *((f"head-{head}", 45_615) for head in HEADS),
]


class Ours:
    def __init__(self, trial):
        self.trial = trial

    def fit(self, train, validation, batch_size):
        self.trial.train, self.trial.validation = train, validation
        self.trial.fit()

    def predict(self, examples):
        return self.trial.model.predict(examples).scores


@pytest.fixture
def case(kind, rows, code, shared_data, tmp_path_factory, monkeypatch):
    """Gives a function that makes an untrained model, and what its `fit` takes."""
    train, validation = tweets(shared_data, "train", rows), tweets(shared_data, "val", 200)
    family, _, head = kind.partition("-")
    settings = {"method": "embedding", "model": MODEL, "head": head} if head else {"method": kind}
    if family == "head":
        vectors = torch.randn(rows, 384, device=plain.DEVICE)
        monkeypatch.setattr(Encoder, "embed", lambda _, each: (vectors[: len(each)], 0.0))
        monkeypatch.setattr(plain.SentenceModel, "embed", lambda _, each: vectors[: len(each)])

    encoder = downloaded() if head else None

    def trial():
        folder = tmp_path_factory.mktemp("trial")  # with no vectors to reuse
        return Trial(folder, train=train, device=plain.DEVICE, epochs=1, **settings)

    def make():
        if code == "ours":
            return Ours(trial())
        if not head:
            return plain.WordModel(kind)
        dtype = DTYPES[resolve_precision("auto", plain.DEVICE)]
        return plain.SentenceModel(encoder, head, dtype)

    make().fit(tweets(shared_data, "train", 64), validation, 2)  # first-use costs
    return make, (train, validation, trial().settings.sized(rows).batch_size)


def rounds(kind, rows):
    return 3 if kind.startswith("head") or (rows == 2000 and kind in WORD_MODELS) else 1


@pytest.mark.parametrize("code", ["ours", "plain"])
@pytest.mark.parametrize(("kind", "rows"), CASES)
def test_fit(benchmark, case, kind, rows, code):
    (make, arguments), models = case, []

    def setup():
        models.append(make())
        return arguments, {}

    benchmark.group = f"fit {kind}, {rows:,} rows"
    benchmark.pedantic(lambda *each: models[-1].fit(*each), setup=setup, rounds=rounds(kind, rows))
    assert np.isfinite(models[-1].predict(arguments[1])).all()


@pytest.mark.parametrize("code", ["ours", "plain"])
@pytest.mark.parametrize(("kind", "rows"), CASES)
def test_predict(benchmark, case, shared_data, kind, rows, code):
    make, (train, validation, batch_size) = case
    model = make()
    model.fit(
        tweets(shared_data, "train", 2000 if kind in WORD_MODELS else 64), validation, batch_size
    )
    benchmark.group = f"predict {kind}, {rows:,} rows"
    scores = benchmark.pedantic(model.predict, [train], rounds=rounds(kind, rows))
    assert scores.shape == (rows, 3)
    assert np.allclose(scores.sum(1), 1)
