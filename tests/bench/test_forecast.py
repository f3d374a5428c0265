from types import SimpleNamespace as Fake

from bench.forecast import Forecast


def jobs(*configs):
    return [
        Fake(key=number, config=name, inspection=Fake(steps=steps))
        for number, (name, steps) in enumerate(configs)
    ]


def test_time_left_follows_the_pace_and_then_earlier_seeds():
    now = Fake(s=0)
    a1, b1, a2 = jobs(("a", 100), ("b", 50), ("a", 100))
    forecast = Forecast([a1, b1, a2], [], lambda: now.s)
    forecast.begin_trial(a1)
    assert (forecast.trial_left_s(a1), forecast.suite_left_s()) == (None, None)
    for now.s, done in [(5, 1), (15, 6), (23, 10)]:
        forecast.step(a1, done)
    assert (forecast.trial_left_s(a1), forecast.suite_left_s()) == (180, 180 + 100 + 200)
    forecast.end_steps(a1)
    assert forecast.trial_left_s(a1) is None
    now.s = 220
    forecast.end_trial(a1, Fake(status="ok"))
    assert forecast.suite_left_s() == 110 + 220


def test_places_share_the_work_but_not_a_trial():
    now, pending = Fake(s=0), jobs(*[("a", 100)] * 4)
    forecast = Forecast(pending, [Fake(config="a", times=Fake(trial_s=100))], lambda: now.s)
    forecast.places = 2
    for job in pending[:2]:
        forecast.begin_trial(job)
    now.s = 40
    assert forecast.suite_left_s() == (60 + 60 + 200) / 2
    forecast.lose_trial(pending[0])
    assert forecast.suite_left_s() == (60 + 300) / 2
    forecast.places = 8
    assert forecast.suite_left_s() == 100
