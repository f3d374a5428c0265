"""Reading, cleaning, splitting and auditing tweets, in a process of its own."""

import csv
import subprocess
import sys

import pytest

from harness.data.clean import STEPS, clean

PIPELINE = """
import re, sys
from harness.data.audit import audit
from harness.data.clean import clean
from harness.data.load import load_dataset
from harness.suite.schema import DataSpec

dataset = load_dataset(DataSpec(source=sys.argv[1], text=6, label=1))
audit(dataset)
texts = clean(dataset.rows["text"].tolist(), "tweet")
print(len(texts), re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def write_tweets(shared_data, path, count):
    """Sentiment140's six columns, sorted by label. A word sets the copies of a tweet apart."""
    source = shared_data / "sentiment140" / "training.100k.label_text.csv"
    with source.open(encoding="utf-8", newline="") as file:
        tweets = list(csv.reader(file))[1:]
    copies = count // len(tweets)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            [
                label,
                n * copies + copy,
                "Mon Apr 06 22:19:45 PDT 2009",
                "NO_QUERY",
                f"user{n}",
                f"{text} w{copy}",
            ]
            for n, (label, text) in enumerate(tweets)
            for copy in range(copies)
        )


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("count", [100_000, 400_000, 1_600_000])
def test_tweets(benchmark, shared_data, tmp_path, count):
    path = tmp_path / "tweets.csv"
    write_tweets(shared_data, path, count)
    command = [sys.executable, "-c", PIPELINE, path]
    rows, peak_kib = map(int, benchmark.pedantic(subprocess.check_output, (command,)).split())
    benchmark.extra_info["peak_bytes"] = peak_kib * 1024
    assert rows == count
    assert peak_kib * 1024 < 2e9


@pytest.mark.parametrize("piece", ["1", "a", "@", "a@", "#", " ", "www", "http:/", "n'"])
def test_every_cleaning_step_on_the_longest_text(benchmark, piece):
    text = piece * (1_000_000 // len(piece))
    cleaned = benchmark.pedantic(lambda: [clean([text], step) for step in STEPS], warmup_rounds=1)
    assert len(cleaned) == len(STEPS)
