import json

import numpy as np
import pytest

from reports.notices import notices
from reports.verdict.decide import decide
from tests.reports.synthetic import Row

GIB = 2**30


def full(**changes):
    return Row(
        "full", **{"method": "full", "fit_s": 30, "memory": 3 * GIB, "parameters": 10**8, **changes}
    )


@pytest.fixture
def verdict_of(results_of):
    return lambda rows, **options: decide(
        results_of(rows, **{"size": 3000, "margin": 0.04, **options})
    )


def kinds(verdict):
    return [flag.kind for flag in verdict.flags]


def statuses(verdict):
    return {found.config: found.status for found in verdict.comparisons}


def test_it_names_the_cheapest_within_the_margin_by_each_cost(verdict_of):
    verdict = verdict_of(
        [
            full(),
            Row("quick", fit_s=5, memory=2 * GIB),
            Row("lean", fit_s=20, memory=GIB),
            Row("small", fit_s=25, memory=2 * GIB, parameters=1000),
            Row("svm", 0.6, "tfidf_svm", fit_s=1, memory=GIB // 8, parameters=10),
        ]
    )
    cheapest = {name: choice.cheapest for name, choice in verdict.choices.items()}
    assert cheapest == {"time": "quick", "memory": "lean", "size": "small"}
    assert verdict.headline.startswith("Use quick: ")
    assert statuses(verdict)["svm"] == "worse"
    assert verdict.comparisons[0].ratios["time"].may_be(5 / 30)
    assert not verdict.flags
    assert json.loads(verdict.to_json())["comparisons"][0]["difference"]["low"] > -0.04


def test_costs_that_cannot_be_told_apart_tie(verdict_of):
    rows = [
        full(),
        *(Row(name, fit_s=s, time_noise=0.05) for name, s in [("a", 10), ("b", 10), ("c", 20)]),
    ]
    verdict = verdict_of(rows)
    time = verdict.choices["time"]
    assert {time.cheapest, *time.ties} == {"a", "b"}
    assert "ties with" in verdict.headline


def test_a_dearer_config_is_not_recommended(verdict_of):
    verdict = verdict_of([full(), Row("slow", fit_s=60)])
    assert (
        verdict.headline
        == "No faster config is shown to be within 0.04 macro-F1 of full: keep full."
    )
    assert verdict.choices["memory"].cheapest == "slow"


def test_undecided_gives_a_guess_a_bound_and_a_remedy(verdict_of):
    truth = np.arange(210) % 3
    # Both score the same, but err on different rows.
    predicted = [
        np.where(np.arange(210) // 21 == block, (truth + 1) % 3, truth) for block in range(6)
    ]
    rows = [full(predicted=predicted[:3]), Row("lora", predicted=predicted[3:])]
    verdict = verdict_of(rows, truth=truth, margin=0.02)
    (found,) = verdict.comparisons
    assert found.status == "undecided"
    assert "the best guess is lora" in verdict.headline
    assert f"a loss above {found.largest_loss:.4f} is ruled out" in verdict.details[0]
    assert "could settle it" in verdict.details[0]


def test_an_undecided_config_that_saves_nothing_is_no_best_guess(verdict_of):
    rows = [full(time_noise=0.1), *(Row(name, fit_s=29, time_noise=0.1) for name in "abc")]
    verdict = verdict_of(rows, size=200, margin=0.001)
    assert min(found.ratios["time"].value for found in verdict.comparisons) < 1
    assert set(statuses(verdict).values()) == {"undecided"}
    assert verdict.headline.endswith(": keep full.")


def test_without_seed_noise_only_more_rows_help(verdict_of):
    rows = [Row(name, method="tfidf_svm", fit_s=s) for name, s in [("a", 2), ("b", 1)]]
    verdict = verdict_of(rows, size=200, margin=0.02, seeds=[1])
    assert verdict.comparisons[0].needs.test_rows > 200
    assert "Only a larger test set" in verdict.details[0]
    assert not verdict.flags


def test_trying_more_configs_widens_the_bound(verdict_of):
    few = verdict_of([full(), Row("a")]).comparisons[0]
    many = verdict_of([full(), *(Row(name) for name in "abcdef")]).comparisons[0]
    assert many.difference == few.difference
    assert many.largest_loss > few.largest_loss == pytest.approx(-few.difference.low)


def test_one_seed_decides_nothing(verdict_of):
    verdict = verdict_of([full(), Row("lora")], seeds=[1], margin=0.2)
    assert statuses(verdict) == {"lora": "undecided"}
    assert kinds(verdict) == ["one_seed"]
    assert "seed noise aside" in verdict.details[0]


def test_a_config_with_a_failed_seed_is_never_chosen(verdict_of):
    verdict = verdict_of([full(), Row("lora", failed=(3,))], margin=0.2)
    assert statuses(verdict) == {"lora": "undecided"}
    assert verdict.choices["time"].best_guess == "full"


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"failed": (2,)}, "baseline_failed"),
        ({"accuracy": 0.6}, "baseline_beaten"),
        ({"curve": (-0.1, -0.05, 0)}, "baseline_improving"),
        ({"curve": (0,)}, "baseline_one_epoch"),
        ({"predicted": np.zeros((3, 3000), int)}, "baseline_collapsed"),
        ({"disturbed": (1,)}, "disturbed"),
    ],
)
def test_a_doubtful_baseline_is_flagged(verdict_of, changes, kind):
    assert kinds(verdict_of([full(**changes), Row("lora")]))[0] == kind


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        ([full(failed=(1, 2, 3)), Row("lora")], "the baseline, full, failed."),
        ([full(pending=(1, 2, 3)), Row("lora")], "the baseline, full, has not run yet."),
        ([full()], "only the baseline, full, has results."),
    ],
)
def test_no_verdict_without_a_baseline_and_a_rival(verdict_of, rows, headline):
    assert verdict_of(rows).headline == f"No verdict: {headline}"


def test_another_method_on_another_engine_wins_on_size_alone(verdict_of):
    verdict = verdict_of([full(), Row("lora", engine="stock")])
    assert list(verdict.comparisons[0].ratios) == ["size"]
    assert [choice.cheapest for choice in verdict.choices.values()] == ["full", "full", "lora"]
    assert kinds(verdict) == ["other_engine"]


def test_host_memory_is_never_set_against_gpu_memory(verdict_of):
    verdict = verdict_of([full(), Row("svm", method="tfidf_svm", memory=9 * GIB)], gpu=True)
    assert "memory" not in verdict.comparisons[0].ratios
    assert "By GPU memory: svm, which needs no GPU." in verdict.details


def test_a_baseline_without_costs_still_judges_scores(verdict_of):
    verdict = verdict_of([Row("published", method="predictions"), Row("a"), Row("b", fit_s=2)])
    assert verdict.headline.startswith("Use b: ")
    assert verdict.comparisons[0].ratios == {}


def test_a_saving_that_may_be_noise_does_not_displace_the_baseline(verdict_of):
    verdict = verdict_of([full(time_noise=0.1), Row("a", fit_s=25.5, time_noise=0.1)])
    (found,) = verdict.comparisons
    assert found.status == "within"
    assert found.ratios["time"].value < 1 < found.ratios["time"].high
    assert verdict.headline.endswith("keep full. It ties with a.")


def test_one_seed_promises_nothing(verdict_of):
    verdict = verdict_of([full(), Row("lora")], seeds=[1])
    assert verdict.headline.endswith("(measured once). One seed is too few to decide.")
    assert "may also take a larger test set" in verdict.details[0]
    assert verdict.details[-1].startswith("By saved size, the best guess is lora, at 0.01×")


def test_matching_a_baseline_that_learnt_nothing_is_no_plain_win(verdict_of):
    truth = np.arange(3000) % 20 == 0
    almost_constant = [np.arange(3000) == 20 * seed for seed in range(3)]
    rows = [
        full(predicted=np.array(almost_constant, int)),
        Row("lora", predicted=np.zeros((3, 3000), int)),
    ]
    verdict = verdict_of(rows, truth=truth.astype(int), metric="accuracy")
    assert statuses(verdict) == {"lora": "within"}
    assert "But a constant answer scores about as well" in verdict.headline
    assert kinds(verdict) == ["baseline_trivial", "collapsed"]
    assert "Always answering negative scores 0.9500" in verdict.flags[0].text


def test_a_collapsed_seed_of_the_baseline_is_in_the_headline(verdict_of):
    truth = np.arange(3000) % 3
    verdict = verdict_of([full(predicted=[truth, truth, truth * 0]), Row("lora")], truth=truth)
    assert verdict.headline.endswith("collapsed, which lowers the bar.")


def test_a_leak_larger_than_the_margin_is_flagged(verdict_of):
    assert "test_in_train" in kinds(verdict_of([full(), Row("lora")], size=50))


def test_a_prompted_model_has_no_saved_size_and_its_slow_predictions_are_told(results_of):
    results = results_of([full(), Row("prompted", fit_s=1, parameters=0)], size=3000, margin=0.04)
    assert not any("to predict" in detail for detail in decide(results).details)
    for trial in results.baseline.ok:
        trial.predict_rows_per_s = 1000
    for trial in results.config("prompted").ok:
        trial.predict_rows_per_s, trial.model_bytes = 100, 500
    verdict = decide(results)
    assert verdict.choices["size"].cheapest == "full"
    assert "prompted takes 10.00× as long to predict as full." in verdict.details


def test_the_majority_label_is_no_collapse(results_of):
    constant = [np.zeros(300, int)] * 3
    rows = [full(), Row("majority", method="majority", predicted=constant)]
    results = results_of([*rows, Row("stuck", predicted=constant)], size=300)
    (notice,) = [text for text in notices(results) if "collapsed" in text]
    assert notice.startswith("stuck (seeds")


def test_a_loser_that_was_still_improving_is_flagged(verdict_of):
    rising = (-0.1, -0.05, 0)
    rows = [full(), Row("rising", 0.5, curve=rising), Row("flat", 0.5), Row("near", curve=rising)]
    (flag,) = [flag for flag in verdict_of(rows).flags if flag.kind == "loser_improving"]
    assert "rising" in flag.text and "flat" not in flag.text and "near" not in flag.text
