"""A real cluster of two nodes, which cannot see the runner's files."""

import json
import shutil
import signal

import pandas as pd
import psutil
import pytest

import bench
from harness.store.folder import RunFolder
from tests.commands import predictions_of, trials_of
from tests.sample import POSTS
from tests.scale.cluster import ADDRESS, finish, isolated_cluster
from tests.scale.rig import attempts, probe, probe_suite, wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with isolated_cluster(tmp_path_factory.mktemp("hidden")) as cluster:
        cluster.add("head")
        cluster.add("second")
        yield cluster


@pytest.fixture
def home(cluster, tmp_path):
    """The runner's folder, which is its TMPDIR too."""
    (home := cluster.hidden / f"{tmp_path.name} é").mkdir()
    return home


def start(cluster, suite, **options):
    arguments = "run", suite, "--ray", ADDRESS, "--out", suite.with_name("run")
    return cluster.bench(*arguments, env={"TMPDIR": str(suite.parent)}, **options)


def test_the_same_predictions_and_models_as_a_local_run(cluster, home, tmp_path, tiny_model):
    shutil.copytree(tiny_model(), home / "model")
    (home / "vectors.txt").write_text("the 0.1 0.2\nand 0.3 0.1\n")
    (home / "labels.txt").write_text("\n".join(POSTS[POSTS["split"] == "test"]["label"]))
    configs = [
        "{method = 'lora', model = 'model', epochs = 1, lr = 1e-2, precision = 'fp32'}",
        "{method = 'text_cnn', vectors = 'vectors.txt', epochs = 1, maps = 4}",
        "{method = 'predictions', file = 'labels.txt'}",
        probe("tuned", "tune.x = [1, 9]"),
    ]
    suite = probe_suite(home, tmp_path, configs, seeds=[1, 2])
    done = finish(start(cluster, suite))
    assert done.returncode == 0, done.stderr
    assert "2 at a time" in done.stderr
    assert all(attempt["NODE"] for attempt in attempts(tmp_path))
    assert len({(each["NODE"], each["pid"]) for each in attempts(tmp_path)}) == 3

    run, local = home / "run", bench.run(suite, out=home / "local", threads=1, progress=False).path
    pd.testing.assert_frame_equal(predictions_of(run), predictions_of(local), check_exact=True)
    assert RunFolder(run).run() == RunFolder(local).run()
    saved = [
        {file.relative_to(folder): file.read_bytes() for file in folder.glob("models/*/*.json")}
        for folder in (run, local)
    ]
    assert saved[0].keys() == saved[1].keys()
    for name in saved[0]:
        assert _unordered(saved[0][name]) == _unordered(saved[1][name]), name
    assert trials_of(run)["lora"][0].settings["model"] == str(home / "model")
    assert len(bench.predict(run, "lora", ["a text"])) == 1
    assert not [file for name in cluster.nodes for file in cluster.scratch(name).glob("finetune*")]


def _unordered(text):
    """peft saves a set as a list."""
    return {k: sorted(v) if k == "target_modules" else v for k, v in json.loads(text).items()}


CALLER = """
import signal, sys, ray, bench

ray.init(sys.argv[1], namespace="mine")
kept, handler = ray.put("mine"), signal.getsignal(signal.SIGTERM)
result = bench.gate(sys.argv[2], sys.argv[3], ray=sys.argv[1], progress=False)
assert (ray.get(kept), ray.get_runtime_context().namespace) == ("mine", "mine")
assert signal.getsignal(signal.SIGTERM) is handler
print(result.rulings[0].status)
"""


def test_a_gate_from_the_api_leaves_the_callers_session_alone(cluster, home, tmp_path):
    suite = probe_suite(home, tmp_path, [probe("a")], seeds=[1, 2, 3])
    bench.baseline(bench.run(suite, out=home / "local", progress=False).path, home / "b.json")
    done = cluster.python(CALLER, ADDRESS, suite, home / "b.json")
    assert done.stdout.split() == ["identical"], done.stderr
    assert all(attempt["NODE"] for attempt in attempts(tmp_path)[3:])


def test_a_killed_runner_leaves_nothing_on_the_nodes(cluster, home, tmp_path):
    runner = start(cluster, probe_suite(home, tmp_path, [probe("a", "waits_for = ['never']")]))
    wait_for(lambda: attempts(tmp_path))
    on_nodes = (
        psutil.Process(node.pid).children(recursive=True) for node in cluster.nodes.values()
    )
    workers = [p for processes in on_nodes for p in processes if _is_worker(p)]
    psutil.Process(runner.pid).children()[0].send_signal(signal.SIGKILL)
    assert len(workers) >= 2
    wait_for(lambda: not any(map(_is_worker, workers)))
    wait_for(lambda: not any(any(cluster.scratch(n).glob("finetune*")) for n in cluster.nodes))
    finish(runner)


def _is_worker(process):
    try:
        return any(part.endswith("running/server.py") for part in process.cmdline())
    except psutil.Error:
        return False


def test_a_trial_lost_with_its_node_runs_again_and_a_crash_does_not(cluster, home, tmp_path):
    """It comes last, as it takes a node away."""
    held = [probe(tag, "waits_for = ['.go']") for tag in "ab"]
    runner = start(cluster, probe_suite(home, tmp_path, [*held, probe("dies", "dies = true")]))
    wait_for(lambda: len(attempts(tmp_path)) == 2 or runner.poll())
    [victim] = [tag for tag in "ab" if attempts(tmp_path, f"{tag}-*")[0]["NODE"] == "second"]
    cluster.kill("second")
    (tmp_path / ".go").touch()
    done = finish(runner)
    assert done.returncode == 1, done.stderr
    assert "The trial will run again" in done.stderr
    assert [each["NODE"] for each in attempts(tmp_path, f"{victim}-*")] == ["second", "head"]
    assert len(attempts(tmp_path)) == 4
    trials = trials_of(home / "run")
    assert [trial.status for [trial] in trials.values()] == ["ok", "ok", "failed"]
    assert "killed" in trials["dies"][0].failure.message
    assert len(list(home.glob("run/models/*/known"))) == 2
