import pytest
from scipy.stats import ttest_ind

from reports.gate.change import Change, chance_to_pass
from tests.reports.gate.simulation import rates

RUNS = 3000


def test_a_harmless_change_passes():
    found = rates(0, RUNS)
    assert found["pass"] >= 0.85
    assert found["regression"] <= 0.03


def test_a_loss_of_the_tolerance_rarely_passes():
    assert rates(0.01, RUNS)["pass"] <= 0.07


def test_a_loss_of_twice_the_tolerance_is_caught():
    assert rates(0.02, RUNS)["regression"] >= 0.99


def test_the_interval_is_scipys_pooled_one():
    before, after = [0.71, 0.72, 0.705, 0.715, 0.70], [0.69, 0.72, 0.70]
    found = Change.between(before, after).estimate()
    assert (found.low, found.high) == pytest.approx(ttest_ind(after, before).confidence_interval())


@pytest.mark.parametrize(
    "after, decision", [(0.93, "pass"), (0.921, "pass"), (0.92, "regression"), (0.5, "regression")]
)
def test_without_seed_noise_one_trial_decides(after, decision):
    assert Change.between([0.93], [after], (True, True)).decide(0.01) == decision


def test_a_deterministic_side_adds_no_noise_and_no_freedom():
    noisy = [0.70, 0.71, 0.72]
    once, often = (Change.between([0.7] * n, noisy, (True, False)).estimate() for n in (1, 9))
    assert once.high - once.value == pytest.approx(4.3027 * 0.01 / 3**0.5, rel=1e-3)
    assert often.high == pytest.approx(once.high)


def test_two_seeds_can_regress_but_not_pass():
    before = [0.8, 0.801, 0.799]
    assert Change.between(before, [0.8, 0.801]).decide(0.01) == "undecided"
    assert Change.between(before, [0.5, 0.501]).decide(0.01) == "regression"


def test_a_sure_but_small_loss_is_no_regression():
    change = Change(-0.008, 0.003**2, 5, 5)
    assert change.estimate().high < 0
    assert change.decide(0.01) == "undecided"


def test_the_seeds_that_settle_it_are_the_fewest():
    settled = Change(-0.004, 0.005**2, 5, 3).settled(0.01)
    assert (settled.seeds_before, settled.decide(0.01)) == (5, "pass")
    assert Change(-0.004, 0.005**2, 5, settled.seeds_after - 1).decide(0.01) == "undecided"


def test_a_noisy_baseline_needs_more_seeds_of_its_own():
    assert Change(-0.004, 0.01**2, 3, 8).settled(0.01).seeds_before > 3
    assert Change(-0.00999, 0.01**2, 3, 8).settled(0.01) is None


@pytest.mark.parametrize("deviation, seeds", [(0.005, 5), (0.008, 3)])
def test_the_predicted_chance_to_pass_is_a_close_lower_bound(deviation, seeds):
    simulated = rates(0, 1500, seeds, deviation)["pass"]
    assert simulated - 0.12 < chance_to_pass(deviation, seeds, 0.01) < simulated
