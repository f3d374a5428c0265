"""Twenty runs, each killed at a random moment and continued. It takes about ten minutes."""

import random
import signal
import subprocess
import time
from contextlib import suppress

import pandas as pd
import psutil

from tests.commands import command, predictions_of, start, write_suite

CONFIGS = [
    "{method = 'full', epochs = 4, checkpoint_after = 0}",
    "{method = 'lora', engine = 'stock', checkpoint_after = 0}",
    "{method = 'tfidf_svm'}",
]
KILLS = [("runner", signal.SIGINT), ("runner", signal.SIGTERM), ("runner", 9), ("workers", 9)]


def start_training(arguments, run):
    """Returns once there is something to lose."""
    runner = start(*arguments, run, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    while not (run / "run.json").exists() and runner.poll() is None:
        time.sleep(0.005)
    return runner


def test_twenty_kills_end_in_the_predictions_of_an_unbroken_run(tiny_model, tmp_path):
    suite = write_suite(tmp_path, CONFIGS, tiny_model())
    arguments = ["run", suite, "--device", "cpu", "--out"]
    runner, began = start_training(arguments, tmp_path / "unbroken"), time.time()
    runner.communicate()
    span_s = (tmp_path / "unbroken" / "trials").stat().st_mtime - began
    expected, moments = predictions_of(tmp_path / "unbroken"), random.Random(0)

    for number in range(20):
        run, (victim, kill) = tmp_path / str(number), KILLS[number % len(KILLS)]
        runner = start_training(arguments, run)
        with suppress(subprocess.TimeoutExpired):
            runner.wait(moments.uniform(0, 1.1 * span_s))
        workers = psutil.Process(runner.pid).children(recursive=True)
        for process in workers if victim == "workers" else [runner]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(kill)
        assert "Traceback" not in runner.communicate()[1]
        finished = len(list(run.glob("trials/*")))

        again = command(*arguments, run)
        print(f"{victim} {kill}: {finished} trials on disk, status {runner.returncode}")
        assert again.returncode == 0, again.stderr
        pd.testing.assert_frame_equal(predictions_of(run), expected, check_exact=True)
        assert len(list(run.glob("models/*"))) == len(CONFIGS)
        assert not [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE]
