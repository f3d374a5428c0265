"""What the harness adds to training."""

import bench
from tests.commands import command, trials_of


def test_help(benchmark):
    assert benchmark.pedantic(command, ["--help"], rounds=5).returncode == 0


def test_quickstart(benchmark, tmp_path):
    result = benchmark.pedantic(bench.run, ["quickstart"], {"out": tmp_path, "progress": False})
    assert not result.failed
    times = [trial.times for trials in trials_of(tmp_path).values() for trial in trials]
    # All of a trial but loading the model, training, validating, predicting and saving.
    added = [
        t.trial_s - t.load_s - t.train_s - t.validation_s - t.predict_s - t.save_s for t in times
    ]
    benchmark.extra_info["most_added_s"] = max(added)
    print(f"The harness added at most {max(added):.2f} s to a trial.")
