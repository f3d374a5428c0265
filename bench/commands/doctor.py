"""`bench doctor`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from harness.running import ledger
from harness.running.listener import Listener
from harness.running.places import Where
from harness.running.plan import open_plan
from harness.running.runner import Runner
from harness.running.workers import Workers
from harness.store.folder import RunFolder
from harness.store.records import Trial
from harness.suite.load import load_suite
from harness.suite.paths import BUILT_IN

SAMPLE = BUILT_IN / "sample" / "posts.csv"
SUITE = """
seeds = [1]
defaults = {model = "model", lr = 3e-3, epochs = 4}
config = [
    {name = "full on {engine}", method = "full", grid = {engine = ["packed", "stock"]}},
    {name = "lora on {engine}", method = "lora", grid = {engine = ["packed", "stock"]}},
    {method = "tfidf_svm"},
]
"""
MEMORY = {
    "rss": "the trial's peak resident memory",
    "nvml_process": "NVML's figure for the trial's process",
    "nvml_device": "the device's use above its idle level, as NVML cannot see the process",
    "torch_reserved": "torch's reserved memory only, as NVML cannot be read",
}
ENERGY = {"nvml_counter": "NVML's counter", "nvml_power": "NVML's power, integrated"}


def doctor(*, device: str = "auto") -> pd.DataFrame:
    """Train a tiny model with each method and engine, without a network, and say what was used.

    One row a finding: check, ok (None where it only informs) and result.
    """
    with TemporaryDirectory(prefix="finetune-bench-") as name:
        scratch = Path(name)
        with Workers("", 1, scratch) as workers:
            texts = pd.read_csv(SAMPLE)["text"].tolist()
            workers.ask((), "tiny_model", folder=str(scratch / "model"), texts=texts)
        (scratch / "doctor.toml").write_text(SUITE)
        folder = RunFolder(scratch / "run")
        suite = load_suite(scratch / "doctor.toml", data=SAMPLE)
        quiet = Listener()
        with open_plan(suite, (), Where(device), quiet.say) as plan, ledger.locked(folder):
            Runner(folder, suite.study.seeds).execute(plan, quiet)
        trials = [trial for config in folder.run().configs for trial in folder.trials(config)]

    longest = max(trials[:-1], key=lambda trial: trial.times.fit_s or 0)
    versions = {
        name: v for trial in trials for name, v in trial.versions.items() if " " not in name
    }
    disturbances = dict.fromkeys(reason for trial in trials for reason in trial.usage.disturbed)
    facts = {
        "device": f"{longest.hardware.name}, {longest.hardware.threads} threads",
        "precision": longest.details.precision,
        "memory": MEMORY.get(longest.usage.memory_source or "", "not measured"),
        "energy": ENERGY.get(longest.usage.energy_source or "", "not measured"),
        "disturbances": next(iter(disturbances), "none seen"),
        "libraries": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }
    rows = [(check, None, result) for check, result in facts.items()]
    return pd.DataFrame([*rows, *map(_self_test, trials)], columns=["check", "ok", "result"])


def _self_test(trial: Trial) -> tuple[str, bool, str]:
    if trial.failure:
        return trial.config, False, trial.failure.message
    if trial.details.engine_note:
        return trial.config, False, trial.details.engine_note
    return trial.config, True, "trained, predicted and saved"
