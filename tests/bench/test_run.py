"""A suite from end to end, on tiny models."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import bench
from harness.store.folder import RunFolder
from tests.commands import command, predictions_of, trials_of, write_suite
from tests.sample import POSTS

CONFIGS = [
    "{name = 'full', method = 'full', epochs = 5}",
    "{name = 'lora', method = 'lora', max_length = 12}",
    "{name = 'lora-bf16', method = 'lora', precision = 'bf16', lr = 3e-2}",
    "{name = 'grouped', method = 'full', engine = 'stock', padding = 'grouped', epochs = 5}",
    "{name = 'svm', method = 'tfidf_svm'}",
]
TEST = POSTS[POSTS["split"] == "test"]

# As docs/methods.md shows it.
RELOAD = """
import json, sys, torch
from pathlib import Path
from peft import PeftConfig, PeftModel
from transformers import AutoConfig, AutoModelForSequenceClassification as Model, AutoTokenizer

texts, answers = json.load(sys.stdin), []
for folder in sys.argv[1:]:
    if Path(folder, "adapter_config.json").exists():
        base = PeftConfig.from_pretrained(folder).base_model_name_or_path
        config = AutoConfig.from_pretrained(folder)
        model = PeftModel.from_pretrained(Model.from_pretrained(base, config=config), folder)
    else:
        model = Model.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
    logits = model.eval()(**batch).logits
    answers.append([model.config.id2label[i] for i in logits.argmax(1).tolist()])
print(json.dumps(answers))
"""


@pytest.fixture(scope="module")
def done(tiny_model, tmp_path_factory):
    """A run of the command, from a directory with packages named like the product's."""
    place = tmp_path_factory.mktemp("run")
    for package in ("harness", "reports"):
        (place / package).mkdir()
        (place / package / "__init__.py").write_text("raise SystemExit('the wrong package')")
    suite = write_suite(place, CONFIGS, tiny_model("roberta", initializer_range=0.1), (1, 2))
    result = command("run", suite, "--device", "cpu", cwd=place)
    assert result.returncode == 0, result.stderr
    result.suite, result.run = suite, place / "runs" / "suite"
    return result


def stored(run, trial):
    rows = RunFolder(run).predictions(trial.key)
    return rows[rows["split"] == "test"]


def assert_saved_models_agree(run, least_shares):
    folder, trials = RunFolder(run), trials_of(run)
    kept = [
        next(trial for trial in trials[name] if folder.model_dir(trial.key).exists())
        for name in least_shares
    ]
    reloaded = subprocess.run(
        [sys.executable, "-c", RELOAD, *(folder.model_dir(trial.key) for trial in kept)],
        input=json.dumps(TEST["text"].tolist()),
        capture_output=True,
        text=True,
    )
    assert reloaded.returncode == 0, reloaded.stderr
    for trial, labels in zip(kept, json.loads(reloaded.stdout), strict=True):
        assert len(set(labels)) > 1, trial.config
        assert (stored(run, trial)["predicted"] == labels).mean() >= least_shares[trial.config]


def test_results_go_to_stdout_and_progress_to_stderr(done):
    assert "efficiency and accuracy" in done.stdout
    assert "[10/10] svm, seed 2" in done.stderr
    assert "[10/10]" not in done.stdout


def test_seeds_are_the_outer_loop(done):
    seeds = [line.split("seed ")[1][0] for line in done.stderr.splitlines() if line[0] == "["]
    assert "".join(seeds) == "1111122222"


def test_the_summary_has_the_scores_of_the_stored_predictions(done):
    summary = pd.read_csv(done.run / "report" / "summary.csv", index_col="config")
    for name, trials in trials_of(done.run).items():
        scores = [
            f1_score(TEST["label"], stored(done.run, trial)["predicted"], average="macro")
            for trial in trials
        ]
        assert summary.loc[name, "score"] == pytest.approx(np.mean(scores))
    assert summary.loc[["full", "grouped", "svm"], "score"].min() > 0.45
    assert summary["engine"].fillna("").tolist() == ["packed"] * 3 + ["stock", ""]
    assert summary[["energy_j", "peak_device_bytes"]].isna().all(axis=None)


def test_times_add_up(done):
    for name in ("full", "grouped"):
        trial = trials_of(done.run)[name][0]
        times = trial.times
        assert times.train_s == pytest.approx(sum(epoch.train_s for epoch in trial.epochs))
        assert times.fit_s == pytest.approx(trial.epochs[-1].elapsed_s)
        assert times.prepare_s > times.carried_s > 0
        assert times.train_s < times.fit_s < times.trial_s - times.load_s - times.predict_s


def test_an_svm_is_not_charged_with_torchs_memory(done):
    peaks = {name: trials[1].usage.peak_host_bytes for name, trials in trials_of(done.run).items()}
    assert peaks["svm"] < 0.7 * peaks["lora"]


def test_the_best_epoch_and_seed_are_picked_on_validation(done):
    folder = RunFolder(done.run)
    for config, trials in zip(folder.run().configs, trials_of(done.run).values(), strict=True):
        scores = [trial.validation_scores["macro_f1"] for trial in trials]
        kept = [folder.model_dir(trial.key).exists() for trial in trials]
        assert kept == [place == np.argmax(scores) for place in range(2)]
        assert config.model == trials[np.argmax(scores)].key
        for trial in trials:
            if epochs := [epoch.scores["macro_f1"] for epoch in trial.epochs]:
                assert trial.best_epoch == np.argmax(epochs) + 1
                assert trial.validation_scores["macro_f1"] == max(epochs)
    assert not list((done.run / "checkpoints").iterdir())


def test_the_share_that_max_length_cut_is_recorded(done):
    words = TEST["text"].str.count(r"\w+|[^\w\s]+")
    share = trials_of(done.run)["lora"][0].details.truncated_share["test"]
    assert share == pytest.approx((words + 2 > 12).mean(), abs=0.01)


def test_saved_models_load_with_plain_calls_in_a_new_process(done):
    assert_saved_models_agree(done.run, {"full": 1, "lora": 1, "grouped": 1, "lora-bf16": 0.99})
    trial = trials_of(done.run)["svm"][0]
    found = bench.predict(done.run, "svm", TEST["text"].tolist())["predicted"]
    assert found.tolist() == stored(done.run, trial)["predicted"].tolist()
    endings = {file.suffix for file in (done.run / "models").glob("*/*")}
    assert endings == {".json", ".safetensors", ".npz"}


def test_the_same_seed_gives_the_same_predictions(done, tmp_path):
    bench.run(done.suite, out=tmp_path, set=["seeds=[2]"], device="cpu", progress=False)
    first, again = predictions_of(done.run), predictions_of(tmp_path)
    pd.testing.assert_frame_equal(again, first.loc[again.index], check_exact=True)
    assert not np.array_equal(*(first.loc["full"].loc[seed]["score_neutral"] for seed in (1, 2)))


def test_a_dry_run_lists_what_is_missing_and_writes_nothing(done):
    before = sorted(done.run.rglob("*"))
    changes = ["seeds=[1,2,3]", "lora:rank=2"]
    plan = bench.run(done.suite, out=done.run, set=changes, device="cpu", dry_run=True)
    pending = plan.trials[plan.trials["status"] == "to run"]
    assert pending["seed"].tolist() == [1, 2, 3, 3, 3, 3, 3]
    assert pending["steps"].dropna().tolist() == [80, 80, 200, 80, 80, 200]
    assert "lora trains again. What changed: rank (8 -> 2)." in plan.notes
    weights = max(file.stat().st_size for file in done.run.glob("models/*/model.safetensors"))
    assert plan.trials["model_bytes"].max() == pytest.approx(weights, rel=0.05)
    assert sorted(done.run.rglob("*")) == before


def test_only_never_shrinks_the_run_and_no_finished_trial_changes(done, tmp_path):
    run = shutil.copytree(done.run, tmp_path / "run")
    files = {file: file.read_bytes() for file in run.glob("trials/*/*")}
    bench.run(done.suite, out=run, only=["svm"], set=["seeds=[2,3]"], progress=False)
    seeds = {name: [trial.seed for trial in trials] for name, trials in trials_of(run).items()}
    assert seeds.pop("svm") == [1, 2, 3]
    assert list(seeds.values()) == [[1, 2]] * 4
    assert all(file.read_bytes() == content for file, content in files.items())
    with pytest.raises(bench.InputError, match="data has changed since 'full'"):
        bench.run(done.suite, out=run, only=["svm"], set=["data.max_test=99"], progress=False)


def test_only_refuses_to_stand_beside_an_edited_config_or_other_threads(tmp_path):
    def run(c, *only, **options):
        configs = [f"{{name = 'a', method = 'tfidf_svm', c = {c}}}", CONFIGS[-1]]
        suite = write_suite(tmp_path, configs)
        return bench.run(suite, out=tmp_path / "run", only=only, progress=False, **options)

    run(0.5, threads=1)
    with pytest.raises(bench.InputError, match="config has changed since 'a'"):
        run(2.0, "svm", threads=1)
    with pytest.raises(bench.InputError, match="threads has changed since 'a'"):
        run(0.5, "svm", threads=2)
    assert run(0.5, "svm", threads=1, set="c=3").summary["seeds_ok"].tolist() == [1, 1]


def test_a_config_keeps_its_model_when_its_seeds_change(done, tmp_path):
    run = shutil.copytree(done.run, tmp_path / "run")
    bench.run(write_suite(tmp_path, CONFIGS[-1:], seeds=[2]), out=run, progress=False)
    assert len(bench.predict(run, "svm", ["a text"])) == 1


def test_an_edited_data_file_trains_again_and_a_moved_one_does_not(tmp_path):
    data = tmp_path / "posts.csv"
    POSTS.to_csv(data, index=False)
    suite, run = write_suite(tmp_path, CONFIGS[-1:], data=data), tmp_path / "run"
    bench.run(suite, out=run, progress=False)
    moved = shutil.copy(data, tmp_path / "moved.csv")
    assert bench.run(suite, out=run, data=moved, dry_run=True).trials["status"][0] == "finished"
    POSTS.replace({"text": {POSTS["text"][0]: "edited"}}).to_csv(data, index=False)
    plan = bench.run(suite, out=run, dry_run=True)
    assert plan.trials["status"][0] == "to run"
    assert "What changed: data" in plan.notes[-1]


def test_other_architectures_train_on_stock_and_say_why(tiny_model, tmp_path):
    from transformers import BertModel

    # As a checkpoint from masked-word training is: the pooler starts from random weights.
    no_pooler = shutil.copytree(tiny_model("bert", initializer_range=0.1), tmp_path / "bert")
    BertModel.from_pretrained(no_pooler, add_pooling_layer=False).save_pretrained(no_pooler)
    special = dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
    models = {"gpt2": tiny_model("gpt2"), "modern": tiny_model("modernbert", **special)}
    configs = [
        f"{{name = '{name}', method = 'lora', model = '{model}', lr = 1e-2}}"
        for name, model in (models | {"no-pooler": no_pooler}).items()
    ]
    result = bench.run(write_suite(tmp_path, configs), out=tmp_path / "run", progress=False)
    assert result.summary["engine"].tolist() == ["stock", "packed", "packed"]
    assert "does not cover the gpt2" in trials_of(result.path)["gpt2"][0].details.engine_note
    assert_saved_models_agree(result.path, {"gpt2": 1, "modern": 1, "no-pooler": 1})


def test_doctor_trains_each_method_on_each_engine():
    findings = bench.doctor(device="cpu").set_index("check")
    assert findings["ok"].dropna().tolist() == [True] * 5
    assert findings.loc["energy", "result"] == "not measured"


def test_help_imports_nothing_slow():
    script = "import sys, bench.cli; print({'pandas', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
