import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from harness.metrics import METRICS, all_scores
from reports.stats.bootstrap import resampled_scores
from reports.stats.difference import Difference, Predictions, SeedNoise, differences
from reports.stats.intervals import half_width, ratio
from reports.stats.margin import corrected_tail, judge, needs
from reports.stats.significance import friedman, pairwise_mcnemar
from tests.reports.simulation import World


def noisy(rng, truth, accuracy, seeds=1):
    return np.where(rng.random((seeds, len(truth))) < accuracy, truth, (truth + 1) % 3)


def test_intervals_cover_and_verdicts_err_rarely():
    rates = World(rows=800, seeds=3, seed_sd=0.005).rates(runs=800, margin=0.05)
    assert rates["coverage"] >= 0.93
    assert rates["wrongly_within"] <= 0.06
    assert rates["equal_within"] >= 0.85


@pytest.mark.parametrize(
    "world",
    [World(seed_sd=0.02), World(shares=(0.7, 0.25, 0.05)), World(deterministic_others=True)],
    ids=["seeds dominate", "a rare class", "deterministic"],
)
def test_intervals_cover_in_other_worlds(world):
    assert 0.93 <= world.rates(runs=250)["coverage"] <= 0.985


@pytest.mark.parametrize("metric", METRICS)
def test_bootstrap_agrees_with_resampling_row_by_row(metric):
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 2500, p=[0.6, 0.3, 0.1])  # more than one block
    predicted = noisy(rng, truth, 0.7)
    plain = [
        all_scores(truth[rows], predicted[0, rows], 3)[metric]
        for rows in rng.integers(len(truth), size=(1000, len(truth)))
    ]
    batched = resampled_scores(truth, predicted, 3, metric)[0]
    assert batched.mean() == pytest.approx(np.mean(plain), abs=0.002)
    assert batched.std() == pytest.approx(np.std(plain), rel=0.1)


def test_difference_is_that_of_the_mean_scores_over_the_chosen_classes():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=400)
    one, other = noisy(rng, truth, 0.8, 3), noisy(rng, truth, 0.7, 2)
    (found,) = differences(truth, Predictions(one), [Predictions(other)], 3, "macro_f1", [1])

    def mean_f1(seeds):
        return np.mean([metrics.f1_score(truth, row, labels=[1], average="macro") for row in seeds])

    assert found.value == pytest.approx(mean_f1(other) - mean_f1(one))


@pytest.mark.parametrize(("rows", "status"), [(30, "undecided"), (3000, "within")])
def test_agreeing_on_every_row_shows_little_on_a_small_test_set(rows, status):
    truth = np.arange(rows) % 3
    same = Predictions(truth[None], deterministic=True)
    (found,) = differences(truth, same, [same], 3, "accuracy")
    assert judge(found, 0.01, corrected_tail(1)) == status


def test_half_width_is_welchs():
    one, other = [1.0, 1.4, 0.9], [2.0, 2.1, 2.05, 1.9]
    terms = [(np.var(side, ddof=1) / len(side), len(side) - 1) for side in (one, other)]
    low, high = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert half_width(terms) == pytest.approx((high - low) / 2)


def test_cost_ratio_covers_the_true_one():
    rng = np.random.default_rng(0)
    found = [ratio(list(rng.normal(5, 0.4, 3)), list(rng.normal(10, 0.5, 3))) for _ in range(1000)]
    assert 0.93 <= np.mean([estimate.may_be(0.5) for estimate in found]) <= 0.985
    assert ratio([1], [2]).low is None


def test_needs_tells_seeds_from_rows():
    seedy = Difference(0, 1e-6, (SeedNoise(3, 1e-4, 1e-6),) * 2, True)
    asked = needs(seedy, 0.01, 0.025, 800)
    assert asked.test_rows is None
    assert judge(seedy.projected(asked.seeds), 0.01, 0.025) == "within"
    assert judge(seedy.projected(asked.seeds - 1), 0.01, 0.025) == "undecided"

    # 1.96 standard errors of 0.01 must shrink to 0.01: 3.84 times the rows.
    assert 3074 <= needs(Difference(0, 1e-4, (), True), 0.01, 0.025, 800).test_rows <= 3300
    assert needs(Difference(-0.01, 1e-4, (), True), 0.01, 0.025, 800) is None


def test_models_that_never_differ_have_no_friedman_test_and_a_p_of_one():
    right = np.tile([True, False, True], (3, 1))
    assert friedman(right) is None
    assert pairwise_mcnemar(right, list("abc"))["p_holm"].tolist() == [1, 1, 1]
