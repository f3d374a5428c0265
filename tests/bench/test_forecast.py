from types import SimpleNamespace as Fake

from bench.forecast import Forecast


def test_time_left_follows_the_pace_and_then_earlier_seeds():
    now = Fake(s=0)
    a1, b1, a2 = (
        Fake(config=name, seed=seed, inspection=Fake(steps=steps))
        for name, seed, steps in [("a", 1, 100), ("b", 1, 50), ("a", 2, 100)]
    )
    forecast = Forecast([a1, b1, a2], [], lambda: now.s)
    forecast.begin_trial(a1)
    assert (forecast.trial_left_s(), forecast.suite_left_s()) == (None, None)
    for now.s, done in [(5, 1), (15, 6), (23, 10)]:
        forecast.step(done)
    assert (forecast.trial_left_s(), forecast.suite_left_s()) == (180, 180 + 100 + 200)
    forecast.end_steps()
    assert forecast.trial_left_s() is None
    now.s = 220
    forecast.end_trial(Fake(status="ok"))
    assert forecast.suite_left_s() == 110 + 220
