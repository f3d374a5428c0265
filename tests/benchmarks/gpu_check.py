"""`make gpu-check`: check and time the CUDA path, without a network."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from tests.sample import ROOT, SAMPLE

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA_BASE = {"vocab_size": 50265, "max_position_embeddings": 514, "type_vocab_size": 1}
PARTS = ["tests", "engines", "finetune"]


def save_random_roberta(folder, tokenizer):
    """RoBERTa-base's shape. A step's time does not depend on the weights' values."""
    from transformers import AutoTokenizer, RobertaConfig, RobertaModel

    tokenizer = AutoTokenizer.from_pretrained(tokenizer, local_files_only=True)
    tokenizer.save_pretrained(folder)
    config = RobertaConfig(**ROBERTA_BASE, pad_token_id=tokenizer.pad_token_id)
    RobertaModel(config).save_pretrained(folder)


def bench_run(suite, data, out, *settings):
    command = ["bench", "run", suite, "--device", "cuda", "--data", data, "--out", out]
    return python(*command, *(f"--set={setting}" for setting in settings))


def python(*arguments):
    return subprocess.run([sys.executable, "-m", *map(str, arguments)], cwd=ROOT).returncode == 0


def on_packed(run):
    """A trial that fell back to stock is no proof of the packed engine."""
    from harness.store.folder import RunFolder

    folder = RunFolder(run)
    trials = [trial for config in folder.run().configs for trial in folder.trials(config)]
    return not any(trial.details.engine_note for trial in trials)


def engines(options):
    out = options.out / "engines"
    with TemporaryDirectory() as model:
        save_random_roberta(model, options.tokenizer or options.minilm)
        sizes = ["data.max_train=3200", "data.max_test=12284", "epochs=2", "seeds=[42]"]
        return bench_run("engines", options.data, out, f"model={model}", *sizes) and on_packed(out)


def finetune(options):
    """Both engines must learn, and about equally well."""
    import pandas as pd

    out = options.out / "finetune"
    settings = [f"model={options.minilm}", "rank=8", "seeds=[42]", "baseline=full-engine_stock"]
    settings.append('grid.engine=["packed", "stock"]')
    if not (bench_run("quickstart", SAMPLE, out, *settings) and on_packed(out)):
        return False
    scores = pd.read_csv(out / "report" / "summary.csv").pivot(index="method", columns="engine")
    scores = scores["score"].loc[["full", "lora"]]
    return (scores.min(axis=None) > 0.6) and (scores["packed"] - scores["stock"]).abs().max() < 0.06


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"some of {PARTS}")
    parser.add_argument("--minilm", default=MINILM, help="a folder, or a name in the hub's cache")
    parser.add_argument("--tokenizer", help="for the random RoBERTa; MiniLM's by default")
    parser.add_argument("--data", type=Path, default=SAMPLE, help="for the engines suite")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / "gpu-check")
    options = parser.parse_args()

    import torch

    if not torch.cuda.is_available():
        sys.exit("gpu-check needs a GPU, and torch finds none.")
    checks = {"tests": lambda _: python("pytest", "-q", "-m", "gpu", "tests/gpu")}
    checks |= {"engines": engines, "finetune": finetune}
    results = []
    for part in options.parts:
        shutil.rmtree(options.out / part, ignore_errors=True)  # an old run would be reused
        start = monotonic()
        results.append((part, checks[part](options), monotonic() - start))
    for part, passed, seconds in results:
        print(f"{part}: {'passed' if passed else 'FAILED'} in {seconds:.0f} s")
    sys.exit(not all(passed for _, passed, _ in results))


if __name__ == "__main__":
    main()
