import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bench
from reports.gate.change import chance_to_pass
from tests.reports.gate.runs import erring
from tests.reports.synthetic import PHRASES, Row

VERSION_1 = Path(__file__).with_name("baseline_version_1.json")
"""Never rewrite it: every later release must open it."""

SMALL_RUN = {"truth": [0, 1, 2] * 4, "train": ["a train text", f"{PHRASES[0]} 0"], "gpu": True}
SMALL_ROW = Row("a", predicted=[[0, 1, 2] * 3 + [n] * 3 for n in range(3)])


@pytest.fixture
def small_run(make_run):
    return make_run(SMALL_ROW, **SMALL_RUN)


def test_version_1_still_opens(small_run):
    result = bench.gate(small_run, VERSION_1, max_time_ratio=2, max_memory_ratio=2)
    assert result.rulings[0].status == "identical"
    assert result.summary["memory_ratio"][0] == 1


def test_it_holds_no_texts(make_baseline):
    written = make_baseline(Row("a"), seeds=(1, 2, 3), train=["secret words"]).read_text()
    assert not any(text in written for text in [*PHRASES[:-1], "secret"])
    assert len(written) < 30_000


def test_a_newer_version_gets_a_clear_message(small_run, tmp_path):
    (tmp_path / "new.json").write_text('{"format": "finetune-bench baseline", "format_version": 2}')
    with pytest.raises(bench.InputError, match=r"format version 2.*Upgrade"):
        bench.gate(small_run, tmp_path / "new.json")


def test_a_file_that_an_editor_saved_again_reads_the_same(small_run, tmp_path):
    text = json.dumps(json.loads(VERSION_1.read_text()), indent=4, sort_keys=True)
    (tmp_path / "b.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert bench.gate(small_run, tmp_path / "b.json").passed


def edited(path, value):
    content = place = json.loads(VERSION_1.read_text())
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    return json.dumps(content).encode()


TRIAL = ("configs", 0, "trials", 0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda: b"",
        lambda: b"\xff\xfe\x00",
        lambda: b"[" * 100_000,
        lambda: VERSION_1.read_bytes()[:-40],
        lambda: b"<<<<<<< HEAD\n" + VERSION_1.read_bytes(),
        lambda: edited(["format"], "other"),
        lambda: edited(["configs"], []),
        lambda: edited(TRIAL[:-1], []),
        lambda: edited([*TRIAL, "predicted"], "0 1"),
        lambda: edited([*TRIAL, "predicted"], "0 " * 11 + "3"),
        lambda: edited([*TRIAL, "predicted"], "0 " * 11 + "-1"),
        lambda: edited([*TRIAL, "seed"], 2),
        lambda: edited([*TRIAL, "spent", "fit_s"], float("nan")),
        lambda: edited(["data", "test_hashes"], "xyz"),
        lambda: edited(["data", "labels"], ["a", "a", "a"]),
    ],
)
def test_a_damaged_file(damage, tmp_path):
    (tmp_path / "b.json").write_bytes(damage())
    with pytest.raises(bench.InputError, match="damaged or is not a baseline"):
        bench.gate("quickstart", tmp_path / "b.json")


def paths(value, above=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [found for key in keys for found in [(*above, key), *paths(value[key], (*above, key))]]


@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data(), st.none() | st.booleans() | st.integers() | st.floats() | st.text())
def test_no_value_gives_a_traceback(small_run, tmp_path, data, value):
    path = data.draw(st.sampled_from(paths(json.loads(VERSION_1.read_text()))))
    (tmp_path / "b.json").write_bytes(edited(path, value))
    try:
        result = bench.gate(small_run, tmp_path / "b.json", max_time_ratio=2, junit=tmp_path / "j")
    except bench.InputError as error:
        assert str(error).endswith(".")
    else:
        assert result.exit_code in (0, 1, 3)


def test_it_warns_of_seed_noise_and_says_what_would_do(make_run, tmp_path):
    run = make_run(erring("calm", [195, 200, 205, 198, 202]), erring("noisy", [190, 200, 210]))
    result = bench.baseline(run, tmp_path / "b.json")
    (warning,) = result.warnings
    seeds, tolerance = re.search(
        r"^noisy.* (\d+) seeds would do.* of ([\d.]+)\.$", warning
    ).groups()
    assert (
        chance_to_pass(0.01, int(seeds) - 1, 0.01) < 0.85 <= chance_to_pass(0.01, int(seeds), 0.01)
    )
    assert not bench.baseline(run, tmp_path / "b.json", tolerance=float(tolerance)).warnings


@pytest.mark.parametrize(
    "row, said",
    [
        (erring("a", [200]), "one seed"),
        (Row("a", predicted=[[0] * 1000] * 3), "3 seeds collapsed"),
        (erring("a", [200] * 3, disturbed=(1,)), "disturbed its timing"),
    ],
)
def test_other_warnings(make_run, tmp_path, row, said):
    (warning,) = bench.baseline(make_run(row), tmp_path / "b.json").warnings
    assert said in warning


def test_it_warns_of_a_tolerance_that_one_row_exceeds(small_run, tmp_path):
    assert "One test row in 12" in bench.baseline(small_run, tmp_path / "b.json").warnings[-1]


def test_a_deterministic_method_needs_one_seed(make_run, tmp_path):
    result = bench.baseline(make_run(Row("svm", method="tfidf_svm"), seeds=[1]), tmp_path / "b")
    assert (list(result.warnings), result.summary["seeds_needed"][0]) == ([], 1)


@pytest.mark.parametrize("state", ["failed", "pending"])
def test_it_takes_only_finished_configs(make_run, tmp_path, state):
    run = make_run(erring("a", [1, 2, 3]), erring("b", [1, 2, 3], **{state: (2,)}))
    with pytest.raises(bench.InputError, match="unfinished trials of b"):
        bench.baseline(run, tmp_path / "b.json")
    assert bench.baseline(run, tmp_path / "b.json", only="a").summary["config"].tolist() == ["a"]


def test_it_replaces_no_other_file(small_run):
    before = (small_run / "run.json").read_bytes()
    for out in (small_run / "run.json", small_run, small_run / "run.json" / "b.json"):
        with pytest.raises(bench.InputError, match="Choose another --out"):
            bench.baseline(small_run, out)
    assert (small_run / "run.json").read_bytes() == before


def test_the_majority_label_gets_no_advice_to_train_longer(make_run, tmp_path):
    row = Row("a", method="majority", predicted=[[0] * 1000] * 3)
    assert not bench.baseline(make_run(row), tmp_path / "b.json").warnings
