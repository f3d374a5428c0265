from itertools import count

import pytest

import bench
from tests.reports.gate.runs import TRUTH, gated_run


@pytest.fixture
def make_run(tmp_path):
    numbers = count()

    def make(*rows, **options):
        defaults = {"truth": TRUTH, "metric": "accuracy", "seeds": range(1, 13)}
        return gated_run(tmp_path / f"run{next(numbers)}", rows, **defaults | options)

    return make


@pytest.fixture
def make_baseline(make_run, tmp_path):
    return lambda *rows, **options: (
        bench.baseline(make_run(*rows, **options), tmp_path / "baseline.json").path
    )
