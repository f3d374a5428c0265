"""Several local GPUs, which are made up: real workers, with a stand-in for torch."""

import signal

import psutil
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from harness.running import machine
from harness.running.places import Needs, Where
from tests.commands import start, trials_of
from tests.scale.rig import attempts, probe, probe_suite, wait_for, with_gpus


@pytest.fixture
def gpus(monkeypatch):
    def have(*names, cores=8):
        for name, value in with_gpus(*names).items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
        monkeypatch.setattr(machine, "usable_cores", lambda: cores)

    return have


@pytest.fixture
def suite(tmp_path):
    return lambda *configs, **more: probe_suite(tmp_path, tmp_path / "board", configs, **more)


def on_gpu(tag, more=""):
    return probe(tag, more, "GpuProbe")


def crowded(trial):
    return any("beside other trials" in reason for reason in trial.usage.disturbed)


def test_each_gpu_runs_its_own_trial_and_a_second_gpu_trains_nothing_again(gpus, suite, tmp_path):
    gpus("T4", "A100", "T4")
    # Seed 1 of `slow` ends only once the other GPU has gone on to seed 2.
    path = suite(on_gpu("slow", "waits_for = ['cpu-0-2-*']"), probe("cpu"), seeds=[1, 2])
    options = {"out": tmp_path / "run", "progress": False}
    assert not bench.run(path, device="cuda:2,cuda:0", **options).failed
    seen = attempts(tmp_path / "board")
    assert {each["CUDA_VISIBLE_DEVICES"] for each in seen} == {"0", "2"}
    assert {each["threads"] for each in seen} == {"4"}
    trials = trials_of(tmp_path / "run")
    assert {(t.hardware.name, t.hardware.threads) for t in trials["slow"]} == {("T4", 4)}
    assert not any(map(crowded, trials["slow"] + trials["cpu"]))

    alone = bench.run(path, device="cuda:0", dry_run=True, **options)
    assert alone.trials["status"].tolist() == ["finished", "to run"] * 2
    assert "cpu trains again. What changed: threads (4 -> 8)." in alone.notes


def test_a_cpu_trial_that_fights_for_cores_is_marked(gpus, suite, tmp_path):
    gpus("T4", "T4", cores=2)
    path = suite(on_gpu("gpu", "waits_for = ['cpu-*']"), probe("cpu", "waits_for = ['gpu-*']"))
    bench.run(path, out=tmp_path / "run", device="all", threads=2, progress=False)
    marks = {name: crowded(trial) for name, [trial] in trials_of(tmp_path / "run").items()}
    assert marks == {"gpu": False, "cpu": True}


def test_each_place_measures_the_gpu_that_it_trains_on(gpus, tmp_path, monkeypatch):
    gpus("T4", "T4", "T4")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,1")
    site = machine.LocalSite(Where("all"), Needs([], (), []), tmp_path)
    site.settle()
    seen = [(s.workers._environment["CUDA_VISIBLE_DEVICES"], s._uuid) for s in site.places()]
    assert seen == [("2", "uuid-2"), ("1", "uuid-1")]


def test_several_accelerators_give_a_run_each_and_their_comparison(gpus, suite, tmp_path):
    gpus("NVIDIA A10", "NVIDIA A100-SXM4")
    options = ["--accelerator", "a10", "--accelerator", "A100", "--out", str(tmp_path / "out")]
    done = CliRunner().invoke(app, ["run", str(suite(on_gpu("a"))), *options])
    assert done.exit_code == 0, done.output
    names = [trials_of(tmp_path / "out" / kind)["a"][0].hardware.name for kind in ("a10", "A100")]
    assert names == ["NVIDIA A10", "NVIDIA A100-SXM4"]
    table = (tmp_path / "out" / "devices" / "devices.csv").read_text()
    assert "NVIDIA A10," in table and "NVIDIA A100-SXM4," in table


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "all"}, r"several kinds of device \(A100; T4\).*--accelerator"),
        ({"device": "cuda:0,cuda:5"}, "no such GPU"),
        ({"device": "cuda:0,cuda:0"}, "twice"),
        ({"device": "0,1"}, "Unknown device"),
        ({"accelerator": ["T4", "H100"]}, "H100 matches no device.*A100; T4"),
        ({"ray": "localhost"}, "no address"),
        ({"ray": "auto", "device": "cuda:1"}, "the cluster picks"),
    ],
)
def test_devices_that_cannot_share_a_run_are_refused(gpus, suite, tmp_path, options, message):
    gpus("T4", "A100")
    with pytest.raises(bench.InputError, match=message):
        bench.run(suite(on_gpu("a")), out=tmp_path / "run", progress=False, **options)
    assert not (tmp_path / "run").exists()


def test_ctrl_c_ends_every_trial_and_keeps_the_finished(gpus, suite, tmp_path):
    gpus("T4", "T4")
    path = suite(on_gpu("a"), *(on_gpu(tag, "waits_for = ['never']") for tag in "bc"))
    runner = start(
        *("run", path, "--device", "all", "--out", tmp_path / "run"),
        env=with_gpus("T4", "T4"),
        preexec_fn=lambda: signal.signal(2, signal.SIG_DFL),
    )
    wait_for(lambda: len(attempts(tmp_path / "board")) == 3 or runner.poll())
    workers = psutil.Process(runner.pid).children(recursive=True)
    runner.send_signal(signal.SIGINT)
    assert "Traceback" not in runner.communicate()[1]
    assert runner.returncode == 130
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    assert [len(trials) for trials in trials_of(tmp_path / "run").values()] == [1, 0, 0]
