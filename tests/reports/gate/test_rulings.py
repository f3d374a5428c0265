from xml.etree import ElementTree

import numpy as np
import pytest

import bench
from harness.store.folder import PREDICTIONS_FILE, RunFolder
from tests.reports.gate.runs import change_trials, erring
from tests.reports.synthetic import HOSTILE, Row

USUAL = [200, 202, 198, 201, 199]


@pytest.fixture
def baseline(make_baseline):
    return make_baseline(erring("a", USUAL))


@pytest.mark.parametrize(
    "row, status, code",
    [
        (erring("a", USUAL), "identical", 0),
        (erring("a", USUAL, start=1), "pass", 0),
        (erring("a", [100, 101, 102]), "pass", 0),
        (erring("a", [220, 222, 221]), "regression", 1),
        (erring("a", [200, 215, 206]), "undecided", 3),
        (erring("a", USUAL[:1]), "undecided", 3),
        (erring("a", [*USUAL[:4], 600]), "undecided", 3),
        (erring("a", USUAL, failed=(5,)), "failed", 1),
        (erring("a", USUAL, failed=(1, 2, 3, 4, 5)), "failed", 1),
        (erring("a", USUAL, pending=(1, 2, 3, 4, 5)), "missing", 1),
        (erring("b", USUAL), "missing", 1),
    ],
)
def test_each_outcome(baseline, make_run, row, status, code):
    result = bench.gate(make_run(row), baseline)
    assert (result.summary["status"].tolist(), result.exit_code) == ([status], code)
    assert bool(result) == result.passed == (code == 0)


def test_nan_scores_never_pass(baseline, make_run):
    folder = RunFolder(make_run(erring("a", USUAL)))
    key = folder.run().configs[0].trials[2]
    spoilt = folder.predictions(key).assign(score_neutral=np.nan)
    spoilt.to_parquet(folder.trial_dir(key) / PREDICTIONS_FILE)
    with pytest.raises(bench.InputError, match="finite numbers"):
        bench.gate(folder.path, baseline)


def test_undecided_says_how_many_seeds_would_settle_it(baseline, make_run):
    errors = [202, 210, 206]
    result = bench.gate(make_run(erring("a", errors)), baseline)
    needed = result.summary["seeds_needed"][0]
    assert result.status == "undecided"
    assert f"{needed} seeds would settle it" in str(result)
    assert bench.gate(make_run(erring("a", errors * 4)), baseline).passed


def test_the_tolerance_is_the_suites_margin_unless_given(baseline, make_run):
    run = make_run(erring("a", [220, 222, 221]), margin=0.05)
    assert bench.gate(run, baseline).passed
    assert bench.gate(run, baseline, tolerance=0.01).status == "failed"


def test_only_gates_the_config_that_ships(make_baseline, make_run):
    baseline = make_baseline(erring("a", USUAL), erring("b", USUAL))
    run = make_run(erring("a", USUAL), erring("new", [900] * 3))
    assert bench.gate(run, baseline).summary["status"].tolist() == ["identical", "missing"]
    result = bench.gate(run, baseline, only="a")
    assert result.passed
    assert "not gated: new" in str(result)
    with pytest.raises(bench.InputError, match="matches no config in the baseline"):
        bench.gate(run, baseline, only="new")


def test_a_regression_outranks_an_undecided_config(make_baseline, make_run):
    baseline = make_baseline(erring("a", USUAL), erring("b", USUAL))
    result = bench.gate(make_run(erring("a", [200]), erring("b", [400] * 3)), baseline)
    assert result.headline == "Gate failed: b regressed; a could not be decided."


def test_a_pytest_assertion_shows_the_cause(baseline, make_run):
    result = bench.gate(make_run(erring("a", [220, 222, 221])), baseline)
    with pytest.raises(AssertionError, match=r"a regressed\. a: The score changed by -0\.0210 \("):
        assert result


def test_it_says_which_settings_changed(make_baseline, make_run):
    baseline = make_baseline(erring("a", USUAL, settings={"lr": 0.1, "epochs": 3}))
    result = bench.gate(make_run(erring("a", USUAL, settings={"lr": 0.2, "epochs": 3})), baseline)
    assert result.notes == ["a: Changed since the baseline: lr (0.1 -> 0.2)."]


@pytest.mark.parametrize(
    "options, limits, status",
    [
        ({"fit_s": 30}, {}, "identical"),
        ({"fit_s": 12}, {"max_time_ratio": 1.5}, "identical"),
        ({"fit_s": 20}, {"max_time_ratio": 1.5}, "regression"),
        ({"fit_s": 20, "disturbed": (2,)}, {"max_time_ratio": 1.5}, "undecided"),
        ({"fit_s": 14, "time_noise": 0.3}, {"max_time_ratio": 1.5}, "undecided"),
        ({"memory": 2**31}, {"max_time_ratio": 1.5}, "identical"),
        ({"memory": 2**31}, {"max_memory_ratio": 1.5}, "regression"),
        ({"memory": 2**31}, {"max_memory_ratio": 2.5}, "identical"),
    ],
)
@pytest.mark.parametrize("gpu", [False, True])
def test_limits(make_baseline, make_run, options, limits, status, gpu):
    baseline = make_baseline(erring("a", USUAL), gpu=gpu)
    result = bench.gate(make_run(erring("a", USUAL, **options), gpu=gpu), baseline, **limits)
    assert result.rulings[0].status == status


@pytest.mark.parametrize(
    "change, said",
    [
        (lambda trial: setattr(trial.hardware, "name", "Other CPU"), "this run on Other CPU"),
        (lambda trial: setattr(trial.hardware, "threads", 1), "this run on Made-up CPU, 1 thread"),
        (lambda trial: setattr(trial.usage, "memory_source", "other"), "in different ways"),
        (lambda trial: setattr(trial.usage, "peak_host_bytes", None), "was not measured"),
    ],
)
def test_a_limit_is_judged_only_on_like_measurements(baseline, make_run, change, said):
    run = make_run(erring("a", USUAL, memory=2**33))
    change_trials(RunFolder(run), change)
    result = bench.gate(run, baseline, max_memory_ratio=1.1)
    assert result.passed
    assert result.summary["memory_ratio"].isna().all()
    assert "The memory limit is not judged" in str(result)
    assert said in str(result)


def test_junit_and_markdown(make_baseline, make_run, tmp_path):
    baseline = make_baseline(*(erring(name, USUAL) for name in "abcd"))
    run = make_run(erring("a", USUAL), erring("b", [400] * 3), erring("c", [200]))
    bench.gate(run, baseline, markdown=tmp_path / "new" / "gate.md", junit=tmp_path / "gate.xml")
    suite = ElementTree.parse(tmp_path / "gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("4", "2", "1")
    kinds = {case.get("name"): case[0].get("type") for case in suite}
    assert kinds == {"a": None, "b": "regression", "c": "undecided", "d": "missing"}
    text = (tmp_path / "new" / "gate.md").read_text()
    assert text.startswith("**Gate failed: b regressed; d did not run; c could not be decided.**")
    assert "| regression" in text


def test_names_stay_text(make_baseline, make_run, tmp_path):
    baseline = make_baseline(*(Row(name) for name in [*HOSTILE, "\uffff"]), seeds=(1, 2))
    files = {"markdown": tmp_path / "gate.md", "junit": tmp_path / "gate.xml"}
    result = bench.gate(make_run(Row("other"), seeds=(1, 2)), baseline, **files)
    cases = ElementTree.parse(files["junit"]).iter("testcase")
    assert [case.get("name") for case in cases][:5] == HOSTILE[:5]
    assert "<script>" not in files["markdown"].read_text()
    assert "\x1b" not in str(result) + repr(result)


def test_an_error_replaces_an_earlier_pass_in_the_files(baseline, make_run, tmp_path):
    run, files = make_run(erring("a", USUAL)), {"markdown": tmp_path / "m", "junit": tmp_path / "j"}
    assert bench.gate(run, baseline, **files)
    with pytest.raises(bench.InputError):
        bench.gate(run, tmp_path / "none.json", **files)
    assert "stopped without a decision" in files["markdown"].read_text()
    assert "none.json" in ElementTree.parse(files["junit"]).find(".//error").get("message")


def test_an_output_never_overwrites_the_baseline(baseline, make_run):
    before = baseline.read_bytes()
    with pytest.raises(bench.InputError, match="would be overwritten"):
        bench.gate(make_run(erring("a", USUAL)), baseline, junit=baseline)
    assert baseline.read_bytes() == before


@pytest.mark.parametrize(
    "options, said",
    [
        ({"tolerance": 0}, "--tolerance"),
        ({"tolerance": 5}, "--tolerance"),
        ({"tolerance": float("nan")}, "--tolerance"),
        ({"max_seeds": 2}, "--max-seeds"),
        ({"max_time_ratio": float("nan")}, "--max-time-ratio"),
        ({"set": ["lr=1"]}, "--set would change nothing"),
        ({"markdown": "."}, "Cannot write"),
    ],
)
def test_bad_options(baseline, make_run, options, said):
    with pytest.raises(bench.InputError, match=said):
        bench.gate(make_run(erring("a", USUAL)), baseline, **options)
