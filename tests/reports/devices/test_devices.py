"""Every device and reading here is made up."""

import json

import pandas as pd
import pytest

import bench
from harness.store.folder import RunFolder
from tests.reports.gate.runs import TRUTH, change_trials, erring
from tests.reports.synthetic import HOSTILE, Row, write_run


@pytest.fixture(autouse=True)
def no_figures(monkeypatch, tmp_path, request):
    monkeypatch.chdir(tmp_path)
    if "files" not in request.node.name:
        monkeypatch.setattr("reports.devices.build.painters", lambda *_: {})


@pytest.fixture
def on(tmp_path):
    def make(device, *rows, folder=None, change=lambda trial: None, **options):
        run = write_run(tmp_path / (folder or device), rows, **{"gpu": True} | options)

        def move(trial):
            if trial.hardware.device == "cuda":
                trial.hardware.name = f"NVIDIA {device}"
            change(trial)

        change_trials(run, move)
        return run.path

    return make


@pytest.fixture
def cards(on):
    times = {"L4": 100, "L40S": 40, "H100 80GB HBM3": 20}
    return [on(name, Row("lora", fit_s=s), folder=f"run{s}") for name, s in times.items()]


def batch(size, **options):
    return Row(f"b{size}", settings={"batch_size": size}, **options)


def test_speed_up_money_and_the_best_device(cards):
    result = bench.compare(*cards, price={"L4": 0.8, "l40s": 1.0, "H100": 3.6})
    rows = result.summary
    assert rows["speedup"].tolist() == pytest.approx([1, 2.5, 5])
    assert pd.isna(rows["speedup_low"][0])
    assert rows["speedup_low"][1] < 2.5 < rows["speedup_high"][1] < 2.8
    assert rows["epoch_s"].tolist() == pytest.approx([30, 12, 6], rel=0.05)
    assert rows["energy_j"].tolist() == pytest.approx([7000, 2800, 1400], rel=0.05)
    assert rows["trial_cost"].tolist() == pytest.approx(rows["trial_s"] * [0.8, 1, 3.6] / 3600)
    best = result.choices.iloc[0]
    assert (best["fastest"], best["cheapest"]) == ("NVIDIA H100 80GB HBM3", "NVIDIA L40S")
    assert list(result.notes) == []


def test_l4_is_not_l40s(cards):
    result = bench.compare(cards, price="L4=0.8")
    assert result.summary["trial_cost"].notna().tolist() == [True, False, False]
    assert result.choices["cheapest"].isna().all()
    assert "No price was given for NVIDIA L40S" in result.notes[0]
    with pytest.raises(bench.InputError, match="matches no device"):
        bench.compare(cards[1:], price="L4=0.8")


@pytest.mark.parametrize(
    "price, said",
    [
        (["NVIDIA=1"], "more than one device"),
        (["-=1"], "no device"),
        (["L4=1", "nvidia l4=2"], "two prices"),
        *(([text], "Cannot read") for text in ["L4", "=1", "L4=$1", "L4=0,8", "L4=-1", "L4=nan"]),
    ],
)
def test_bad_prices(cards, price, said):
    with pytest.raises(bench.InputError, match=said):
        bench.compare(cards, price=price)


def test_a_whole_name_wins_over_a_longer_one(on):
    runs = on("H100", Row("a")), on("H100 NVL", Row("a"))
    result = bench.compare(runs, price=["NVIDIA H100=1", "NVL=2"])
    assert result.summary["price_per_hour"].tolist() == [1, 2]


def test_runs_on_one_model_of_device_stay_apart_and_tie(on):
    runs = on("L4", Row("a"), folder="x/run"), on("L4", Row("a", fit_s=10.1), folder="y/run")
    result = bench.compare(runs, price=["x/run=2", "y/run=1"])
    assert result.summary["device"].tolist() == ["NVIDIA L4 [x/run]", "NVIDIA L4 [y/run]"]
    assert result.choices["fastest_ties"][0] == "NVIDIA L4 [y/run]"
    assert result.choices["cheapest"][0] == "NVIDIA L4 [y/run]"
    assert bench.compare(runs, price="L4=1").summary["trial_cost"].notna().all()


def test_a_method_on_the_cpu_has_no_gpu_memory_or_gpu_price(on):
    runs = [on(name, Row("a"), Row("svm", method="tfidf_svm")) for name in ("L4", "T4")]
    svm = bench.compare(runs, price="L4=1").summary.query("config == 'svm'")
    assert svm[["peak_device_bytes", "energy_j", "epoch_s", "trial_cost"]].isna().all(axis=None)
    assert svm["speedup"].notna().all()


def test_it_refuses_what_cannot_be_compared(on, tmp_path):
    one = on("L4", Row("a", settings={"lr": 1}))
    for others, said in [
        ([], "two run folders or more"),
        ([one], "given twice"),
        ([tmp_path], "not a run folder"),
        ([on("A", Row("a"), size=200)], "different data"),
        ([on("B", Row("a"), metric="mcc")], "same metric"),
        ([on("C", Row("a", settings={"lr": 2}))], r"No config.*lr \(1 -> 2\)"),
    ]:
        with pytest.raises(bench.InputError, match=said):
            bench.compare(one, *others)


def test_only_the_same_training_is_set_side_by_side(on):
    def suite(lr):
        return Row("same"), Row("tuned", settings={"lr": lr}), Row("given", method="predictions")

    result = bench.compare(on("A", *suite(1)), on("B", *suite(1)), on("C", *suite(2), batch(8)))
    assert result.summary.groupby("config")["run"].sum().to_dict() == {"same": "ABC", "tuned": "AB"}
    assert "Left out tuned of C: it differs from that of A in lr (1 -> 2)." in result.notes
    assert "Left out b8 of C: no other run has trials with its settings." in result.notes
    assert "Left out given of A: not trained there." in result.notes


def test_a_model_counts_by_its_content_and_a_config_by_its_settings(on):
    def run(device, name, content):
        row = Row(name, settings={"model": f"/home/{device}/model"})
        return on(device, row, change=lambda trial: trial.inputs.update(model=content))

    result = bench.compare(run("A", "a", "1"), run("B", "b", "1"), run("C", "a", "2"))
    assert result.summary[["config", "run"]].values.tolist() == [["a = b", "A"], ["a = b", "B"]]


def test_each_card_shows_its_best_batch_size(on):
    small = on("T4", batch(16, fit_s=100), batch(32, fit_s=80), batch(64, failed=(1, 2, 3)))
    large = on("H100", batch(16, fit_s=40), batch(64, fit_s=20), batch(256, fit_s=10))
    result = bench.compare(small, large)
    best = result.tables["best_batches"].data
    assert best["batch_size"].tolist() == [32, 256]
    assert best["speedup"][1] == pytest.approx(8, rel=0.1)
    assert result.summary["seeds_failed"].tolist() == [0, 0, 3, 0]
    assert any(note.startswith("In T4, b64") and "out of memory" in note for note in result.notes)


def test_it_points_out_what_else_differs(on):
    def other(trial):
        trial.details.precision, trial.usage.memory_source = "fp16", "nvml_device"
        trial.versions["torch"] = "2"

    one = on("A", Row("a"), change=lambda trial: trial.versions.update(torch="1"))
    assert set(bench.compare(one, on("B", Row("a", engine="stock"), change=other)).notes) == {
        "a: precision differs (bf16 in A, fp16 in B).",
        "a: engine differs (packed in A, stock in B).",
        "a: the way memory was measured differs (nvml_process in A, nvml_device in B).",
        "a: the version of torch differs (1 in A, 2 in B).",
    }


@pytest.mark.parametrize(
    "errors, said",
    [([204, 198, 208], None), ([250, 255, 245], "by -0.0500"), ([250], "by -0.0500")],
)
def test_scores_that_differ_by_more_than_seed_noise(on, errors, said):
    options = {"truth": TRUTH, "metric": "accuracy"}
    runs = on("A", erring("a", [195, 200, 205]), **options), on("B", erring("a", errors), **options)
    notes = bench.compare(runs).notes
    assert [said in note for note in notes] == ([True] if said else [])


def test_one_seed_a_side_gives_no_interval(on):
    result = bench.compare([on(name, Row("a"), seeds=[1]) for name in "AB"])
    assert result.summary["speedup_low"].isna().all()
    assert "one seed a side" in result.notes[0]


def test_the_files(on, tmp_path):
    rows = [Row(name, settings={"rank": n}) for n, name in enumerate(HOSTILE)]
    runs = on("A", *rows), on(HOSTILE[0], *rows, folder="B")
    path = bench.compare(runs, price=["A=1", "B=2"]).path
    assert {file.name for file in (path / "figures").iterdir()} == {
        f"pareto_{cost}.{kind}" for cost in ("time", "cost") for kind in ("png", "pdf")
    }
    assert [row["config"] for row in json.loads((path / "devices.json").read_text())][
        ::2
    ] == HOSTILE
    assert "'=1+1" in pd.read_csv(path / "devices.csv")["config"].tolist()
    page = (path / "index.html").read_text()
    assert page.count("data:image/png") == 2
    assert "<script>document" not in page + (path / "devices.md").read_text()

    bench.compare(runs)
    assert not list(path.glob("figures/pareto_cost.*"))


def test_it_writes_into_no_other_folder(cards):
    for out in (cards[0], RunFolder(cards[0]).run_file):
        with pytest.raises(bench.InputError, match="Choose another --out"):
            bench.compare(cards, out=out)
