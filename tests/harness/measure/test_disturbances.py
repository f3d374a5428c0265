"""The load and the times here are made up."""

from types import SimpleNamespace as Fake

import pytest

from harness.measure import disturbances
from harness.measure.clock import Window


@pytest.mark.parametrize(
    ("allowed", "threads", "others", "disturbed"),
    [
        ({0, 1, 2, 3}, 2, [1, 1, 0, 0], False),  # a sibling within its share
        ({0, 1, 2, 3}, 2, [1, 1, 1, 0], True),
        ({0, 1}, 2, [0.5, 0.5, 0, 0], True),  # idle cores that it may not use are no help
        ({0, 1}, 2, [0, 0, 1, 1], False),  # and busy ones no harm
    ],
)
def test_only_load_beyond_the_spare_cores_disturbs(
    monkeypatch, allowed, threads, others, disturbed
):
    now = Fake(s=0)
    monkeypatch.setattr(disturbances, "perf_counter", lambda: now.s)
    monkeypatch.setattr(
        disturbances,
        "os",
        Fake(cpu_count=lambda: 4, sched_getaffinity=lambda _: allowed, times=tuple),
    )
    monkeypatch.setattr(
        disturbances.psutil,
        "cpu_times",
        lambda percpu: [Fake(user=o * now.s, system=0) for o in others],
    )
    load = disturbances.OtherLoad()
    now.s = 10
    assert bool(load.disturbance(threads)) == disturbed


@pytest.mark.parametrize(
    ("ticks", "seconds"),
    [
        ([(10, 0), (10.1, 0.2), (70.1, 0.4), (70.2, 0.6)], 60),
        ([(10, 0), (15, 0), (15.1, 0), (25.1, 0)], 15),
        ([(0, 0), (13, 0)], 3),  # it began while the model was loading
        ([(0, 0), (10.1, 0)], None),
        ([(10, 0), (70, 55)], None),  # a library held the GIL and worked
        ([(10 + tenth / 10, 0) for tenth in range(600)], None),  # waiting for a GPU
    ],
)
def test_a_pause_disturbs_where_it_falls_in_the_timed_part(ticks, seconds):
    reasons = disturbances.pauses(ticks, [Window("train", 10, 40), Window("predict", 40, 100)])
    expected = f"It was suspended for {seconds} s, which its times include."
    assert reasons == ([expected] if seconds else [])
