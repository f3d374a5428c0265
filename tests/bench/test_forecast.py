from types import SimpleNamespace as Fake

import pytest

from bench import progress
from bench.forecast import Forecast

OK = Fake(status="ok", resumed_after_epoch=None)


def job(config, steps, seed=1, method="lora", **settings):
    fields = {"config": config, "seed": seed, "method": method, "settings": settings}
    more = {"is_candidate": False, "hardware": Fake(name="cpu")}
    return Fake(key=(config, seed), inspection=Fake(steps=steps), **fields, **more)


def at_two_seconds_a_step(*jobs, finished=()):
    """The first job has done 10 steps."""
    now = Fake(s=0)
    forecast = Forecast([*jobs], finished, lambda: now.s)
    forecast.begin_trial(jobs[0])
    if not finished:
        assert (forecast.trial_left_s(jobs[0]), forecast.suite_left()) == (None, None)
    for now.s, done in [(5, 1), (15, 6), (23, 10)]:
        forecast.step(jobs[0], done)
    return forecast, now


def test_time_left_follows_the_pace_and_then_earlier_seeds():
    a1, b1, a2 = job("a", 100, rank=4), job("b", 50, rank=16), job("a", 100, 2, rank=4)
    forecast, now = at_two_seconds_a_step(a1, b1, a2)
    assert (forecast.trial_left_s(a1), forecast.suite_left()) == (180, (180 + 100 + 200, True))
    forecast.end_steps(a1)
    assert (forecast.trial_left_s(a1), forecast.suite_left()) == (None, (100 + 200, False))
    now.s = 220
    forecast.end_trial(a1, OK)
    assert forecast.suite_left() == (110 + 220, True)


@pytest.mark.parametrize(
    "other",
    [
        job("b", 5000, method="text_cnn"),
        job("b", 5000, model="tiny"),
        job("b", 5000, batch_size=1),
        job("b", None, method="zero_shot"),
    ],
)
def test_unlike_work_is_left_out_until_it_has_been_timed(other):
    forecast, _ = at_two_seconds_a_step(job("a", 100), other)
    assert forecast.suite_left() == (180, False)


def test_a_continued_trial_counts_whole_for_the_next_seed():
    forecast, _ = at_two_seconds_a_step(first := job("a", 100), job("a", 100, 2))
    forecast.end_trial(first, Fake(status="ok", resumed_after_epoch=9, times=Fake(carried_s=177)))
    assert forecast.suite_left() == (200, True)


def test_an_earlier_seed_tells_where_early_stopping_ends_the_steps():
    earlier, second = Fake(config="a", times=Fake(trial_s=60)), job("a", 1000, 2, patience=2)
    forecast, _ = at_two_seconds_a_step(second, finished=[earlier])
    assert forecast.trial_left_s(second) == 60 - 23


def test_places_share_the_work_but_not_a_trial():
    now, pending = Fake(s=0), [job("a", 100, seed) for seed in range(4)]
    forecast = Forecast(pending, [Fake(config="a", times=Fake(trial_s=100))], lambda: now.s)
    forecast.places = 2
    for each in pending[:2]:
        forecast.begin_trial(each)
    now.s = 40
    assert forecast.suite_left().seconds == (60 + 60 + 200) / 2
    forecast.lose_trial(pending[0])
    assert forecast.suite_left().seconds == (60 + 300) / 2
    forecast.places = 8
    assert forecast.suite_left().seconds == 100


def test_the_log_tells_only_what_is_known(capsys, monkeypatch):
    now, first = Fake(s=0), job("a", 100)
    monkeypatch.setattr(progress, "LOG_INTERVAL_S", -1)
    monkeypatch.setattr(progress, "Forecast", lambda *known: Forecast(*known, lambda: now.s))
    display = progress.Display("macro_f1", lambda: None)
    display.begin([first, job("b", 50, method="full")], [], 1)
    display.begin_trial(first, "cpu", 1)
    for now.s, done in [(5, 1), (23, 10)]:
        display.step(first, done)
    assert capsys.readouterr().err.splitlines()[1:] == [
        "  a, seed 1: step 1 of 100",
        "  a, seed 1: step 10 of 100; trial 0:03:00 left; suite over 0:03:00 left",
    ]
