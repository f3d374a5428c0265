"""How long a report takes. Run with `pytest tests/benchmarks/test_report_speed.py`."""

import subprocess
import sys

import numpy as np
import pytest

from reports.build import write_summary
from tests.reports.synthetic import grid, rank_study, write_run

TEST_ROWS = 12_284
BUILD = (
    "import sys; from reports.build import RunFolder, build_report;"
    "build_report(RunFolder(sys.argv[1]))"
)


def large_run(path, shared_data, times):
    """TweetEval's test tweets and labels, with made-up predictions."""
    source = shared_data / "tweeteval" / "sentiment"
    texts = (source / "test_text.txt").read_text(encoding="utf-8").split("\n")[:TEST_ROWS]
    truth = np.tile(np.loadtxt(source / "test_labels.txt", int), times)
    return write_run(path, grid(24), seeds=range(5), truth=truth, texts=texts * times, gpu=True)


def time_report(benchmark, folder):
    """In a new process, so that imports count."""
    command = [sys.executable, "-c", BUILD, folder.path]
    benchmark.pedantic(subprocess.check_call, [command], rounds=1)
    page_bytes = (folder.report_dir / "index.html").stat().st_size
    benchmark.extra_info["page_bytes"] = page_bytes
    assert page_bytes < 10_000_000


def test_small_report(benchmark, tmp_path):
    time_report(benchmark, write_run(tmp_path, rank_study(), size=250))


@pytest.mark.parametrize("times", [1, 10])
def test_24_configs_and_5_seeds(benchmark, tmp_path, shared_data, times):
    time_report(benchmark, large_run(tmp_path, shared_data, times))


def test_summary_alone(benchmark, tmp_path, shared_data):
    folder = large_run(tmp_path, shared_data, 1)
    assert len(benchmark.pedantic(write_summary, [folder], rounds=3)) == 24
