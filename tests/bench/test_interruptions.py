"""Failed and interrupted runs lose nothing."""

import resource
import signal
import time

import pandas as pd
import psutil
import pytest

import bench
from tests.commands import command, predictions_of, start, trials_of, write_suite
from tests.scale.rig import attempts, probe, probe_suite, wait_for

SVM = "{name = 'svm', method = 'tfidf_svm'}"
LONG = "{name = 'long', method = 'full', epochs = 12, checkpoint_after = 0}"


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_same_command_continues_after_every_kind_of_kill(tiny_model, tmp_path):
    suite = write_suite(tmp_path, [SVM, LONG], tiny_model())
    arguments, run = ["run", suite, "--device", "cpu", "--out"], tmp_path / "run"
    assert command(*arguments, tmp_path / "unbroken").returncode == 0

    def checkpoints():
        return set(run.glob("checkpoints/*/scratch/epoch-*"))

    kills = [("runner", signal.SIGINT, 130), ("runner", signal.SIGTERM, 143)]
    for victim, number, status in [*kills, ("runner", 9, -9), ("trial", 9, 1)]:
        earlier = checkpoints()
        # A shell's background job would inherit an ignored Ctrl-C.
        runner = start(*arguments, run, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
        wait_for(lambda earlier=earlier: checkpoints() - earlier)
        workers = psutil.Process(runner.pid).children(recursive=True)
        [trial] = [worker for worker in workers if worker.ppid() != runner.pid]
        (trial if victim == "trial" else runner).send_signal(number)
        assert "Traceback" not in runner.communicate()[1]
        assert runner.returncode == status
        wait_for(lambda workers=workers: all(map(is_gone, workers)))
        assert [trial.status for trial in trials_of(run)["svm"]] == ["ok"]
    assert "killed" in trials_of(run)["long"][0].failure.message

    last = command(*arguments, run)
    assert last.returncode == 0
    assert "1 to run" in last.stderr
    assert (epoch := trials_of(run)["long"][0].resumed_after_epoch) >= 4
    assert f"continued after epoch {epoch}" in last.stderr
    expected = predictions_of(tmp_path / "unbroken")
    pd.testing.assert_frame_equal(predictions_of(run), expected, check_exact=True)


@pytest.mark.parametrize(("before", "status"), [(signal.SIG_DFL, 129), (signal.SIG_IGN, 143)])
def test_a_closed_terminal_leaves_no_copy_of_the_data_and_nohup_holds(tmp_path, before, status):
    suite = probe_suite(tmp_path, tmp_path / "board", [probe("a", "waits_for = ['never']")])
    runner = start(
        *("run", suite, "--out", tmp_path / "run"),
        env={"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, before),
    )
    wait_for(lambda: attempts(tmp_path / "board") or runner.poll())
    assert list(tmp_path.glob("finetune-bench-*/rows.parquet"))
    runner.send_signal(signal.SIGHUP)
    if before == signal.SIG_IGN:
        runner.terminate()
    runner.communicate()
    assert runner.returncode == status
    assert not list(tmp_path.glob("finetune-bench-*"))


def test_a_suspended_trial_is_marked(tmp_path):
    board = tmp_path / "board"
    suite = probe_suite(tmp_path, board, [probe("a", "waits_for = ['go']")])
    runner = start("run", suite, "--out", tmp_path / "run")
    [attempt] = wait_for(lambda: attempts(board))
    worker = psutil.Process(attempt["pid"])
    worker.suspend()
    time.sleep(2.5)
    (board / "go").touch()
    worker.resume()
    runner.communicate()
    [trial] = trials_of(tmp_path / "run")["a"]
    assert any("suspended" in reason for reason in trial.usage.disturbed)


def test_failures_are_recorded_and_tried_again_while_the_others_go_on(tiny_model, tmp_path):
    configs = [
        "{name = 'nan', method = 'full', lr = 1e30}",
        "{name = 'slow', method = 'full', epochs = 9999, timeout = 1}",
        "{name = 'crash', method = 'tfidf_svm', min_df = 9999}",
        SVM,
    ]
    suite, run = write_suite(tmp_path, configs, tiny_model()), tmp_path / "run"
    result = command("run", suite, "--out", run)
    assert result.returncode == 1
    causes = {name: t.failure and t.failure.cause for name, [t] in trials_of(run).items()}
    assert causes == {"nan": "nan", "slow": "timeout", "crash": "crash", "svm": None}
    assert "Lower lr" in " ".join(result.stdout.split())
    assert (
        "Traceback" in (run / "trials" / trials_of(run)["crash"][0].key / "worker.log").read_text()
    )
    summary = pd.read_csv(run / "report" / "summary.csv")
    assert summary["seeds_failed"].tolist() == [1, 1, 1, 0]
    again = command("run", suite, "--out", run, "--only", "crash", "--only", "svm")
    assert "1 to run" in again.stderr


def test_a_disk_that_refuses_a_write_loses_nothing(tmp_path):
    suite = write_suite(tmp_path, [SVM, "{name = 'wide', method = 'tfidf_svm', ngrams = 4}"])
    run = tmp_path / "run"
    refused = command(
        *("run", suite, "--out", run),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert refused.returncode in (1, 2)
    assert "Traceback" not in refused.stderr
    assert [trial.status for [trial] in trials_of(run).values()] == ["ok", "failed"]
    assert not bench.run(suite, out=run, progress=False).failed


def test_a_second_run_on_one_folder_refuses(tiny_model, tmp_path):
    suite = write_suite(tmp_path, ["{method = 'full', epochs = 9999}", SVM], tiny_model())
    first = start("run", suite, "--out", tmp_path / "run")
    try:
        wait_for((tmp_path / "run" / "run.json").exists)
        with pytest.raises(bench.InputError, match="Another run is writing"):
            bench.run(suite, out=tmp_path / "run", only=["svm"], progress=False)
        assert first.poll() is None
    finally:
        first.terminate()
        first.communicate()
