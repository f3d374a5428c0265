import pytest

import bench
from tests.reports.synthetic import LABELS, Row

ROWS = [
    (f"text {n}", LABELS[n % 3], LABELS[(n + (n % 5 == 0)) % 3]) for n in range(60)
]  # text, label, prediction


@pytest.fixture
def gate(make_baseline, make_run):
    def side(rows, labels, train):
        texts, truth, predicted = zip(*rows, strict=True)
        row = Row("a", predicted=[[labels.index(name) for name in predicted]] * 3)
        truth = [labels.index(name) for name in truth]
        options = {"texts": texts, "truth": truth, "labels": labels, "metric": "macro_f1"}
        return row, options | {"train": ["other", *train]}

    def judge(after, before=ROWS, labels=LABELS, train=(), train_before=(), **suite):
        row, options = side(before, LABELS, train_before)
        baseline = make_baseline(row, **options)
        row, options = side(after, labels, train)
        return bench.gate(make_run(row, **options, **suite), baseline)

    return judge


def counts(result):
    return result.rows.shared, result.rows.added, result.rows.removed, result.rows.relabelled


def test_added_removed_and_relabelled_rows_are_counted_and_left_out(gate):
    added = [(f"new {n}", "neutral", "negative") for n in range(7)]
    relabelled = [(text, "neutral", "positive") for text, *_ in ROWS[:12:3]]
    kept = [row for n, row in enumerate(ROWS[:-2]) if n not in (0, 3, 6, 9)]
    result = gate([*added, *reversed(kept), *relabelled])
    assert counts(result) == (54, 7, 2, 4)
    assert result.rulings[0].status == "identical"
    assert "7 added, 2 removed and 4 relabelled" in result.table.caption


def test_added_rows_cannot_hide_a_loss(gate):
    worse = [(text, label, "neutral") for text, label, _ in ROWS[:12]]
    easy = [(f"new {n}", LABELS[n % 3], LABELS[n % 3]) for n in range(600)]
    assert gate([*worse, *ROWS[12:], *easy]).status == "failed"


def test_labels_are_matched_by_name(gate):
    assert gate(ROWS, labels=["angry", *reversed(LABELS)]).rulings[0].status == "identical"


def test_one_row_given_to_a_new_class_costs_one_row(gate):
    after = [*ROWS[:-1], (*ROWS[-1][:2], "angry"), ("new", "angry", "angry")]
    result = gate(after, labels=["angry", *LABELS], margin=0.05)
    assert -0.02 < result.summary["change"][0] < 0


def test_copies_of_a_text_pair_off_once_each(gate):
    copies = [("same", label, label) for label in ("negative", "positive", "positive")]
    result = gate([*ROWS, *reversed(copies), copies[0]], before=[*copies, *ROWS])
    assert counts(result) == (63, 1, 0, 0)
    assert result.rulings[0].status == "identical"


def test_too_few_shared_rows(gate):
    assert gate(ROWS[:30]).passed
    with pytest.raises(bench.InputError, match="Too few shared test rows: 29 of the baseline's 60"):
        gate(ROWS[:29])


def test_swapped_labels_do_not_pass_as_a_gain(gate):
    swap = {"negative": "positive", "positive": "negative", "neutral": "neutral"}
    with pytest.raises(bench.InputError, match="40 relabelled"):
        gate([(text, swap[label], swap[guess]) for text, label, guess in ROWS])


def test_a_class_cannot_drop_out_of_the_gate(gate):
    with pytest.raises(bench.InputError, match="rows labelled 'positive'"):
        gate([row for row in ROWS if row[1] != "positive"])


def test_a_metric_on_no_shared_row_cannot_pass(gate):
    with pytest.raises(bench.InputError, match="No shared test row is labelled angry"):
        gate(ROWS, labels=[*LABELS, "angry"], metric_labels=["angry"])


@pytest.mark.parametrize("after", [ROWS, ROWS[1:]], ids=["copied", "moved"])
def test_a_test_row_in_train_is_an_error(gate, after):
    with pytest.raises(
        bench.InputError, match="1 of the baseline's test rows has moved into train"
    ):
        gate(after, train=["TEXT  0"])


def test_an_overlap_that_the_baseline_had_is_no_move(gate):
    assert gate(ROWS, train=["text 0"], train_before=["text 0"]).passed
    with pytest.raises(bench.InputError, match="1 of"):
        gate(ROWS, train=["text 0", "text 1"], train_before=["text 0"])
