"""The gate with real training."""

import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from harness.running import runner
from harness.store.folder import RunFolder
from harness.store.records import Failure
from tests.sample import POSTS, SAMPLE

SVM = """
seeds = [1]
margin = 0.05
data = {source = "posts.csv"}
config = [{name = "svm[1]", method = "tfidf_svm"}]
"""
ORIGINAL, APPENDED = POSTS[["text", "label"]][:800], POSTS[["text", "label"]][800:1000]


@pytest.fixture(scope="module")
def svm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("svm")
    (folder / "suite.toml").write_text(SVM)
    ORIGINAL.to_csv(folder / "posts.csv", index=False)
    bench.run(folder / "suite.toml", out=folder / "run", progress=False)
    return folder / "suite.toml", bench.baseline(folder / "run", folder / "baseline.json").path


@pytest.fixture(scope="module")
def encoder(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("encoder")
    (folder / "suite.toml").write_text(
        f"seeds = [7, 8, 9]\nmargin = 0.05\ndata.source = '{SAMPLE}'\n[[config]]\nmethod = 'full'\n"
        f"model = '{tiny_model()}'\nlr = 3e-3\nepochs = 4\nprecision = 'fp32'"
    )
    bench.run(folder / "suite.toml", out=folder / "run", threads=1, progress=False)
    return folder / "suite.toml", bench.baseline(folder / "run", folder / "baseline.json").path


def with_rows(rows, tmp_path):
    rows.to_csv(tmp_path / "posts.csv", index=False)
    return tmp_path / "posts.csv"


def test_an_unchanged_suite_passes_on_the_baselines_seeds(encoder):
    result = bench.gate(*encoder, set="seeds=[1]", threads=1)
    assert result, str(result)
    assert result.summary[["status", "seeds"]].values.tolist() == [["identical", 3]]


def test_a_hundredth_of_the_learning_rate_exits_with_1(encoder, tmp_path):
    suite, baseline = encoder
    options = ["--baseline", baseline, "--set", "lr=3e-5", "--threads", "1", "--junit", "gate.xml"]
    done = subprocess.run(
        [sys.executable, "-m", "bench", "gate", suite, *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stderr
    assert done.stdout.endswith("Gate failed: full regressed.\n")
    assert "lr (0.003 -> 3e-05)" in done.stdout
    assert ElementTree.parse(tmp_path / "gate.xml").find(".//failure").get("type") == "regression"
    assert [file.name for file in tmp_path.iterdir()] == ["gate.xml"]


def test_a_deterministic_method_regresses_on_one_trial(svm):
    result = bench.gate(*svm, set="min_df=60")
    assert result.summary[["status", "seeds"]].values.tolist() == [["regression", 1]]


def test_200_appended_rows(svm, tmp_path):
    result = bench.gate(*svm, data=with_rows(pd.concat([ORIGINAL, APPENDED]), tmp_path))
    assert result.rulings[0].status == "pass"
    assert (result.rows.removed, result.rows.relabelled) == (0, 0)
    assert result.rows.added == pytest.approx(20, abs=3)


def test_rows_that_moved_into_train_stop_it_before_it_trains(svm, tmp_path):
    with pytest.raises(bench.InputError, match="moved into train"):
        bench.gate(*svm, data=with_rows(ORIGINAL[::-1], tmp_path), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_it_trains_afresh_beside_an_earlier_runs_trials(svm):
    run = svm[0].with_name("run")
    before = {file: file.read_bytes() for file in run.rglob("*") if file.is_file()}
    result = bench.gate(*svm, out=run, max_time_ratio=1000)
    assert (result.rulings[0].status, result.path) == ("identical", run / "gates" / "1")
    assert [*RunFolder(result.path).run().configs[0].trials] == [1, 2, 3]  # times vary
    assert all(file.read_bytes() == content for file, content in before.items())
    assert bench.gate(result.path, svm[1]).passed


def test_a_config_that_left_the_suite(svm, tmp_path):
    (tmp_path / "suite.toml").write_text(SVM.replace("svm[1]", "renamed"))
    done = CliRunner().invoke(app, ["gate", str(tmp_path / "suite.toml"), "--baseline", svm[1]])
    assert (done.exit_code, "svm[1] did not run" in done.stdout) == (1, True)


def test_a_dry_run_lists_the_most_that_would_train(svm):
    assert bench.gate(*svm, max_seeds=4, dry_run=True).trials["seed"].tolist() == [1, 2, 3, 4]


@pytest.fixture
def noisy(svm, tmp_path):
    """The SVM's baseline, as that of a method with so much seed noise that nothing is decided."""
    from reports.gate.baseline_file import read_baseline, write_baseline

    baseline = read_baseline(svm[1])
    (config,) = baseline.configs
    best = config.trials[0].model_copy(update={"seed": 5, "predicted": baseline.data.test_labels})
    config.deterministic, config.trials = False, [best, *config.trials]
    write_baseline(baseline, tmp_path / "noisy.json")
    return svm[0], tmp_path / "noisy.json"


def test_it_adds_seeds_up_to_the_most_allowed(noisy, monkeypatch, tmp_path):
    monkeypatch.setattr("harness.methods.counts.TfidfSvm.deterministic", False)
    result = bench.gate(*noisy, max_seeds=4, tolerance=0.3, out=tmp_path / "out")
    assert result.exit_code == 3
    assert [*RunFolder(result.path).run().configs[0].trials] == [5, 1, 6, 7]


def test_a_crash_is_not_tried_again_until_it_passes(svm, monkeypatch, tmp_path):
    suite = SVM.replace("}]", '}, {name = "flaky", method = "tfidf_svm", c = 2}]')
    (tmp_path / "suite.toml").write_text(suite)
    options = {"data": svm[0].with_name("posts.csv")}
    first = bench.run(tmp_path / "suite.toml", out=tmp_path / "run", progress=False, **options)
    baseline = bench.baseline(first.path, tmp_path / "b.json").path
    commit, crashes = runner.ledger.commit, ["once"]

    def crash_once(folder, trial, work):
        if trial.config == "flaky" and crashes:
            trial.status = "failed"
            trial.failure = Failure(cause="crash", message=crashes.pop(), remedy="")
        commit(folder, trial, work)

    monkeypatch.setattr(runner.ledger, "commit", crash_once)
    result = bench.gate(tmp_path / "suite.toml", baseline, max_time_ratio=1000, **options)
    assert result.summary[["status", "seeds"]].values.tolist() == [["identical", 3], ["failed", 1]]
