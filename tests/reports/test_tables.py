import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from harness.errors import InputError
from reports import words
from reports.build import write_summary
from reports.tables import audit
from reports.tables.comparisons import comparisons_table
from reports.tables.details import epochs_table
from reports.tables.formats import render
from reports.tables.steps import steps_table
from reports.tables.summary import bars, summary_table
from reports.verdict.compare import compare
from tests.reports.synthetic import Row, rank_study, write_run

PROMISED = """
config method model engine device seeds_ok seeds_failed trainable_params adapter_params
head_params total_params score score_sd accuracy macro_f1 macro_recall macro_precision mcc
best_epoch train_s epoch_s fit_s trial_s peak_host_bytes peak_device_bytes memory_source energy_j
predict_rows_per_s model_bytes"""


def test_summary_has_means_and_leaves_the_unmeasured_empty(tmp_path):
    folder = write_run(tmp_path, rank_study(), note="No finding.")
    write_summary(folder)
    text = {path.suffix: path.read_text() for path in folder.report_dir.iterdir()}
    rows = pd.read_csv(io.StringIO(text[".csv"]), dtype=str, keep_default_na=False)
    assert set(PROMISED.split()) <= set(rows)
    full, _, _, svm, published = rows.to_dict("records")
    scores = [trial.test_scores["macro_f1"] for trial in folder.trials(folder.run().configs[0])]
    assert float(full["score"]) == pytest.approx(np.mean(scores))
    assert float(full["score_sd"]) == pytest.approx(np.std(scores, ddof=1))
    assert (full["config"], full["trainable_params"], full["energy_j"]) == ("full", "125000000", "")
    assert (svm["epoch_s"], svm["engine"]) == ("", "")
    assert (published["fit_s"], published["device"], published["score_sd"]) == ("", "", "")
    assert json.loads(text[".json"])[-1]["fit_s"] is None
    for suffix in (".md", ".tex"):
        assert "No finding." in text[suffix]
        assert "Engine: packed. Precision: bf16. Device: Made-up CPU, 2 threads." in text[suffix]


def test_summary_loads_no_heavy_library(tmp_path):
    write_run(tmp_path, rank_study())
    script = (
        "import sys, reports.terminal; from reports.build import RunFolder, write_summary;"
        "write_summary(RunFolder(sys.argv[1]));"
        "print({'matplotlib', 'scipy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"


def test_nothing_is_dropped_in_silence(results_of):
    rows = [
        Row("a", failed=(2, 3)),
        Row("b", pending=(3,), disturbed=(1,)),
        Row("c", predicted=[np.zeros(300, int), np.arange(300) % 3]),
        Row("d", engine="stock", engine_note="Trained on stock, because of its model."),
        Row("e", same_as="d"),
    ]
    table = summary_table(results_of(rows))
    counts = table.data.filter(like="seeds_").to_numpy().tolist()
    assert counts[:3] == [[1, 2, 0, 0, 0, 0], [2, 0, 1, 0, 1, 0], [2, 0, 0, 1, 0, 0]]
    notes = "\n".join(table.notes)
    for expected in (
        "a (seeds 2 and 3): failed, out of memory. Tried to take 9 GiB. Lower batch_size.",
        "Not run yet: 1 trial of b.",
        "b (seed 1): the cost figures may be off. Others kept 1 cores busy.",
        "c (seed 1): collapsed",
        "e (seeds 1, 2 and 3): Trained on stock, because of its model.",
        "d and e give identical scores",
    ):
        assert expected in notes
    assert "Engine: stock for d and e; otherwise packed." in table.caption


def test_disturbances_that_differ_only_in_figures_are_told_once(results_of):
    assert summary_table(results_of([Row("a", disturbed=(2, 3))])).notes == [
        "a (seeds 2 and 3): the cost figures may be off. For example: Others kept 2 cores busy."
    ]


def test_a_gpu_run_shows_gpu_memory_alone(results_of):
    table = summary_table(results_of(rank_study(), gpu=True))
    (memory,) = (column for column in table.shown if "memory" in column.heading)
    assert [row[0] for row in table.cells([memory])] == ["3.00 GiB", "1.00 GiB", "1.00 GiB", "", ""]


def test_steps_are_set_against_the_floor_and_the_same_method_on_packed(results_of):
    rows = [
        Row("full-packed", method="full", fit_s=20, time_noise=0),
        Row("lora-packed", fit_s=10, time_noise=0),
        Row("lora-stock", engine="stock", fit_s=30, memory=2**31, time_noise=0),
    ]
    stock = steps_table(results_of(rows, floor=True)).data.iloc[2]
    assert stock["packed_config"] == "lora-packed"
    expected = {
        "step_ms": 90,
        "floor_ms": 10,
        "step_over_floor": 9,
        "step_ratio": 3,
        "fit_ratio": 3,
        "trial_ratio": 32 / 12,
        "predict_time_ratio": 3,
        "memory_ratio": 2,
    }
    assert stock[list(expected)].to_dict() == pytest.approx(expected)
    assert steps_table(results_of(rows)) is None


def test_epochs_have_a_row_each(results_of):
    rows = [Row("a", fit_s=30, time_noise=0), Row("svm", method="tfidf_svm")]
    data = epochs_table(results_of(rows)).data
    assert data["train_s"].tolist() == pytest.approx([9, 9, 9])
    assert data["validation_score"].tolist() == pytest.approx([0.7, 0.8, 0.79])


def test_audit_tells_of_shift_absence_and_leaks(results_of):
    results = results_of([Row("a")], truth=[0] * 75 + [1] * 25)
    found = results.folder.audit(results.run.data)
    classes = audit.classes_table(found, results.labels)
    assert classes.data["shift"].tolist() == pytest.approx([0.75 - 1 / 6, 0.25 - 1 / 3, -0.5])
    assert classes.notes == [
        "The classes shift: negative is 16.7% of train and 75.0% of test.",
        "The test split has no row of positive.",
    ]
    assert audit.splits_table(found).notes == ["Test rows whose text is also in train: 3 (3.0%)."]
    assert audit.truncation_table(results).data["train"].tolist() == [0.02]


def test_predictions_for_other_rows_are_refused(results_of):
    results = results_of([Row("a")])
    path = results.folder.trial_dir(results.baseline.ok[0].key) / "predictions.parquet"
    pd.read_parquet(path)[::-1].to_parquet(path)
    with pytest.raises(InputError, match="not for this run's test rows"):
        summary_table(results)


def test_an_unknown_format_names_the_nearest(report):
    with pytest.raises(InputError, match="Did you mean 'latex'"):
        render(report.tables["summary"], "tex")


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (words.seconds, 0.0421, "42.1 ms"),
        (words.seconds, 99.99, "100 s"),
        (words.seconds, 1332, "22.2 min"),
        (words.count, 887_811, "888k"),
        (words.size, 3.64 * 2**30, "3.64 GiB"),
        (words.difference, -1e-9, "+0.0000"),
        (words.listed, "abcdefgh", "a, b, c, d, e and 3 more"),
    ],
)
def test_numbers_read_plainly(show, value, text):
    assert show(value) == text


def test_a_continued_trial_is_told_and_has_no_part_in_the_energy(results_of):
    results = results_of([Row("a", time_noise=0)], gpu=True)
    continued = results.baseline.ok[1]
    continued.resumed_after_epoch, continued.usage.energy_j = 2, None
    table = summary_table(results)
    assert table.data.loc[0, ["seeds_resumed", "energy_j"]].tolist() == [1, 700]
    (note,) = table.notes
    assert note.startswith("a (seed 2): interrupted, and continued after epoch 2.")
    assert note.endswith("no energy figure.")


@pytest.mark.parametrize(
    ("pending", "noise", "error_bars"),
    [
        ({}, "test rows and seeds.", "over seeds."),
        ({"b": (2, 3)}, "for b (one seed) from test rows alone.", "gives none for b."),
        (dict.fromkeys("abc", (2, 3)), "are too narrow.", "no error bars."),
    ],
)
def test_captions_claim_no_seed_noise_that_was_not_measured(results_of, pending, noise, error_bars):
    results = results_of([Row(name, pending=pending.get(name, ())) for name in "abc"])
    assert noise in comparisons_table(results, compare(results)).caption
    assert bars(results.finished).endswith(error_bars)


def test_cost_ratios_have_intervals_and_say_what_they_divide(results_of):
    results = results_of([Row("a"), Row("b", engine="stock", fit_s=30)], floor=True)
    found = compare(results)
    assert f"({found[0].ratios['time'].low:.2f}× to " in render(
        comparisons_table(results, found), "md"
    )
    assert "fit ÷\u00a0packed" in render(steps_table(results), "md")
