"""The load here is made up."""

from types import SimpleNamespace as Fake

import pytest

from harness.measure import host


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
    monkeypatch.setattr(host, "perf_counter", lambda: now.s)
    monkeypatch.setattr(
        host, "os", Fake(cpu_count=lambda: 4, sched_getaffinity=lambda _: allowed, times=tuple)
    )
    monkeypatch.setattr(
        host.psutil, "cpu_times", lambda percpu: [Fake(user=o * now.s, system=0) for o in others]
    )
    load = host.OtherLoad()
    now.s = 10
    assert bool(load.disturbance(threads)) == disturbed
