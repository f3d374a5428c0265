"""`tune`, on a method whose validation and test scores are set by its settings."""

import pytest

import bench
from harness.store.folder import RunFolder
from harness.suite.load import load_suite
from tests.sample import SAMPLE

DIAL = f"""
import numpy as np
import pandas as pd
import bench

POSTS = pd.read_csv({str(SAMPLE)!r})

class Dial(bench.Method):
    x: float = 0
    peak: float = 3

    def fit(self, train, validation, context):
        if self.x < 0:
            raise ValueError("x is negative")
        truth = dict(zip(POSTS["text"], map(context.task.labels.index, POSTS["label"])))
        return Model(self, truth, validation.texts)

class Model:
    def __init__(self, dial, truth, validation):
        self.dial, self.truth, self.validation = dial, truth, validation

    def predict(self, examples):
        # Validation is best at the peak, and test at the lowest x.
        x = self.dial.x
        wrong = int(abs(x - self.dial.peak) if examples.texts == self.validation else x)
        labels = np.array([self.truth[text] for text in examples.texts])
        labels[:wrong] = (labels[:wrong] + 1) % 3
        return bench.Prediction(labels)

    def save(self, folder):
        (folder / "x").write_text(str(self.dial.x))
"""


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "dial.py").write_text(DIAL)

    def write(*configs):
        tables = ", ".join(f"{{method = 'dial:Dial', {config}}}" for config in configs)
        path = tmp_path / "suite.toml"
        path.write_text(
            f"seeds = [1, 2]\nmetric = 'accuracy'\ndata.source = '{SAMPLE}'\nconfig = [{tables}]"
        )
        return path

    return write


def run(path, **options):
    return bench.run(path, out=path.parent / "run", progress=False, **options)


def trained(result):
    folder = RunFolder(result.path)
    trials = [folder.trial(path.name) for path in result.path.glob("trials/*")]
    return sorted((trial.seed, trial.settings["x"]) for trial in trials)


def flags(result):
    return {flag.kind: flag.text for flag in result.report.verdict.flags}


def test_the_winner_is_picked_on_validation_and_a_wider_search_trains_only_what_is_new(suite):
    path = suite("name = 'tuned', tune.x = [1, 2]", "name = 'fixed', x = 9")
    assert len(run(path, dry_run=True).trials) == 5
    result = run(path)
    assert trained(result) == [(1, 1), (1, 2), (1, 9), (2, 2), (2, 9)]
    row = result.summary.iloc[0]
    assert (row["tuned"], row["seeds_ok"], row["search_trials"]) == ("x = 2", 2, 2)
    search = result.report.tables["search"].data
    assert row["search_s"] == pytest.approx(search["fit_s"].sum())
    assert search["outcome"].fillna("").tolist() == ["", "picked"]
    assert "x = 2, the highest" in flags(result)["search_edge"]
    assert "2 candidates for tuned; none for fixed" in flags(result)["search_unequal"]
    assert result.summary.iloc[1][["tuned", "search_trials", "search_s"]].isna().all()

    result = run(path, set=["tuned:x=[-1, 1, 2, 3, 5]"])
    assert [x for seed, x in trained(result) if seed == 2] == [2, 3, 9]
    assert [trial.settings["x"] for trial in result.failed] == [-1]
    assert "candidate x = -1): failed" in " ".join(result.report.tables["summary"].notes)
    assert "search_edge" not in flags(result)
    folder = RunFolder(result.path)
    config = folder.run().configs[0]
    assert config.settings["x"] == 3
    assert (folder.model_dir(config.model) / "x").read_text() == "3.0"


def test_no_other_seed_trains_when_every_candidate_fails(suite):
    result = run(suite("tune.x = [-1, -2]"))
    assert trained(result) == [(1, -2), (1, -1)]
    assert len(result.failed) == 2
    assert result.summary["seeds_failed"].tolist() == [1]


def test_a_gate_searches_again_and_judges_the_winner(suite, tmp_path):
    path = suite("tune.x = [0, 3, 40]")
    bench.baseline(run(path).path, tmp_path / "baseline.json")
    assert bench.gate(path, tmp_path / "baseline.json", progress=False)
    worse = bench.gate(path, tmp_path / "baseline.json", set=["peak=40"], progress=False)
    assert worse.exit_code == 1


def test_only_keeps_the_other_seeds_of_the_same_winner(suite):
    path = suite("tune.x = [1, 3]")
    run(path)
    with pytest.raises(bench.InputError, match=r"tuned on seed 1\..*'seeds=\[1, 7\]'"):
        run(path, only="Dial", set=["seeds=[7]"])
    result = run(path, only="Dial", set=["seeds=[1, 7]"])
    assert trained(result) == [(1, 1), (1, 3), (2, 3), (7, 3)]
    assert sorted(RunFolder(result.path).run().configs[0].trials) == [1, 2, 7]


@pytest.mark.parametrize(
    ("config", "overrides", "candidates"),
    [
        ("tune.x = [1, 2]", ["x=5"], [[{}]]),
        ("tune.x = [1, 1.0, 2]", [], [[{"x": 1}, {"x": 2}]]),
        ("x = 1", ["tune.x=[4, 5]"], [[{"x": 4}, {"x": 5}]]),
        ("tune.x = [1, 2]", ["grid.x=[4, 5]"], [[{}], [{}]]),
        ("tune.x = [1, 2], grid.peak = [1, 2]", ["*_2:x=1"], [[{"x": 1}, {"x": 2}], [{}]]),
    ],
)
def test_set_fixes_replaces_and_adds_a_search(suite, config, overrides, candidates):
    configs = load_suite(suite(config), overrides).configs
    assert [[each.tuned for each in config.candidates] for config in configs] == candidates


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("tune.x = 1", "list of values"),
        ("x = 1, tune.x = [1, 2]", "Keep one"),
        ("grid.x = [1, 2], tune.x = [1, 2]", "Keep one"),
        ("name = 'x{x}', tune.x = [1, 2]", "also in its name"),
        ("tune.peek = [1, 2]", "Did you mean 'peak'"),
        ("tune.x = [1, 'a']", "x = 'a'"),
    ],
)
def test_a_bad_search_is_refused(suite, config, message):
    with pytest.raises(bench.InputError, match=message):
        load_suite(suite(config))
