"""Each option of the transformer methods, on real tweets and pretrained models."""

import numpy as np
import pytest
from torch.testing import assert_close

import bench
from harness.data.examples import Examples
from harness.methods import METHODS
from harness.store.folder import RunFolder
from tests.commands import trials_of

LABELS = ["negative", "neutral", "positive"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOL = "HuggingFaceTB/SmolLM2-135M"
FULL, LORA = {"method": "full", "lr": 2e-4}, {"method": "lora", "lr": 3e-3}
CASES = {
    "head_only": {"method": "head_only", "epochs": 3},
    "one_cycle": FULL | {"schedule": "one_cycle", "warmup": 0.2},
    "dense": FULL | {"head": "dense", "head_dropout": 0.3},
    "weighted_accumulation": FULL | {"loss": "weighted", "batch_size": 8, "accumulation": 2},
    "attention": LORA | {"targets": "attention", "lr": 1e-3, "epochs": 3},
    "all_linear": LORA | {"targets": "all_linear", "lr": 1e-3, "epochs": 3},
    "rslora": LORA | {"rslora": True},
    "dora": LORA | {"dora": True},
    "modernbert": LORA | {"model": "answerdotai/ModernBERT-base", "lr": 1e-3, "epochs": 1},
    "decoder": LORA | {"model": SMOL, "gradient_checkpointing": True, "lr": 1e-3, "epochs": 1},
}
# A frozen body needs more rows. The larger models take five steps, too few to learn from.
ROWS = {"head_only": (5000, 100, 400), "modernbert": (80, 20, 50), "decoder": (80, 20, 50)}


@pytest.mark.parametrize("case", CASES)
def test_it_learns_and_its_saved_model_agrees(benchmark, shared_data, tmp_path, case):
    settings = {"model": MINILM, "epochs": 2, "clean": "tweet"} | CASES[case]
    lines = [f"{key} = {str(v).lower() if v is True else repr(v)}" for key, v in settings.items()]
    train, validation, test = ROWS.get(case, (800, 100, 400))
    (tmp_path / "suite.toml").write_text(
        f"seeds = [42]\n[data]\nsource = '{shared_data}/tweeteval/sentiment'\n"
        f"max_train = {train}\nmax_validation = {validation}\nmax_test = {test}\n"
        f"[[config]]\nname = '{case}'\n" + "\n".join(lines)
    )
    options = {"out": tmp_path / "run", "progress": False}
    assert not benchmark.pedantic(bench.run, [tmp_path / "suite.toml"], options).failed

    folder, [trial] = RunFolder(tmp_path / "run"), trials_of(tmp_path / "run")[case]
    rows = folder.examples(trial.inputs["data"]).query("split == 'test'")
    majority = rows["label"].value_counts(normalize=True).max()
    stored = folder.predictions(trial.key).query("split == 'test'")
    method = METHODS[trial.method](**trial.settings)
    model = method.load(folder.model_dir(trial.key), LABELS, trial.hardware.device)
    again = model.predict(Examples.unlabelled(rows["text"].tolist()))
    gap = np.abs(again.scores - stored[[f"score_{label}" for label in LABELS]].to_numpy()).max()
    scores = {name: round(trial.test_scores[name], 3) for name in ("accuracy", "macro_f1")}
    print(f"\n{case} on {trial.details.engine}: {scores}, majority {majority:.3f}, gap {gap:.1g}")
    assert trial.details.engine == ("stock" if case in ("dora", "decoder") else "packed")
    assert stored["predicted"].tolist() == [LABELS[label] for label in again.labels]
    assert gap < 1e-4
    if settings["model"] == MINILM:
        assert trial.test_scores["accuracy"] > majority


def test_a_pretrained_decoder_predicts_batches_as_single_texts(rig):
    stock, end = rig("stock", method="head_only", folder=SMOL), "<|endoftext|>"
    assert stock.tokenizer.pad_token == end
    texts = ["Good.", f"Good.{end}", f"Good.{end} But not for long.", end, "", "So bad. " * 40]
    single = np.concatenate([stock.logits_of([text]) for text in texts])
    assert_close(stock.logits_of(texts), single, atol=1e-3, rtol=0)
