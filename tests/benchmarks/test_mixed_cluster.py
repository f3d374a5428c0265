"""Real Ray nodes with made-up GPUs and libraries, and a head that has none. It takes minutes."""

from importlib.util import find_spec

import pytest

from tests.commands import trials_of
from tests.scale.cluster import ADDRESS, finish, isolated_cluster
from tests.scale.rig import attempts, probe, probe_suite, wait_for, with_gpus

BRIEF_PATIENCE = """
import sys, ray, bench
from harness.cluster.site import Cluster

Cluster.patience_s = 12
ray.init(sys.argv[1])
holders = [ray.remote(num_gpus=1)(type("A", (), {})).remote() for _ in range(3)]
ray.get([holder.__ray_ready__.remote() for holder in holders])
try:
    bench.run(sys.argv[2], ray=sys.argv[1], out=sys.argv[3], accelerator="T4")
except bench.InputError as error:
    print(error)
"""


def add_node(cluster, name, gpus, version="1.0"):
    (info := cluster.hidden.parent / f"site-{name}" / f"made_up-{version}.dist-info").mkdir(
        parents=True
    )
    (info / "METADATA").write_text(f"Name: made-up\nVersion: {version}\n")
    env = with_gpus(*gpus)
    env["PYTHONPATH"] += f":{info.parent}"
    cluster.add(name, f"--num-gpus={len(gpus)}", cpus=2, env=env)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with isolated_cluster(tmp_path_factory.mktemp("hidden")) as cluster:
        cluster.add("head", cpus=0)
        add_node(cluster, "old", ["Tesla T4"] * 2)
        add_node(cluster, "new", ["NVIDIA L4"], "2.0")
        yield cluster


@pytest.fixture
def suite(cluster, tmp_path):
    def write(more="", seeds=(1,)):
        configs = [probe("a", more, "Versioned")]
        return probe_suite(cluster.hidden / tmp_path.name, tmp_path, configs, seeds)

    return write


def start(cluster, suite, *options, address=ADDRESS):
    return cluster.bench("run", suite, "--ray", address, "--out", suite.with_name("out"), *options)


def test_mixed_gpus_are_refused_and_compared_when_pinned(cluster, suite, tmp_path):
    path = suite(seeds=[1, 2, 3])
    refused = finish(start(cluster, path))
    assert refused.returncode == 2
    assert "several kinds of device (NVIDIA L4; Tesla T4)" in refused.stderr

    done = finish(start(cluster, path, "--accelerator", "T4", "--accelerator", "L4"))
    assert done.returncode == 0, done.stderr
    facts = [
        {(t.hardware.name, t.hardware.threads, t.versions["made-up"]) for t in trials["a"]}
        for trials in (trials_of(path.with_name("out") / kind) for kind in ("T4", "L4"))
    ]
    assert facts == [{("Tesla T4", 1, "1.0")}, {("NVIDIA L4", 2, "2.0")}]
    places = {(each["NODE"], each["CUDA_VISIBLE_DEVICES"]) for each in attempts(tmp_path)}
    assert places == {("old", "0"), ("old", "1"), ("new", "0")}
    assert "made-up (unset -> 1.0)" in done.stderr
    assert (path.with_name("out") / "devices" / "index.html").exists()


@pytest.mark.skipif(find_spec("grpc") is None, reason="needs ray[client]")
def test_a_runner_outside_the_cluster(cluster, suite):
    done = finish(start(cluster, suite(), "--accelerator", "L4", address="ray://127.0.0.1:10001"))
    assert done.returncode == 0, done.stderr


def test_a_busy_cluster_is_not_waited_for_in_silence(cluster, suite):
    done = cluster.python(BRIEF_PATIENCE, ADDRESS, path := suite(), path.with_name("out"))
    assert "No node that fits became free" in done.stdout, done.stderr
    assert "Waiting for" in done.stderr


def test_a_node_that_joins_takes_over_unless_its_libraries_differ(cluster, suite, tmp_path):
    runner = start(cluster, path := suite("waits_for = ['.go']"), "--accelerator", "L4")
    wait_for(lambda: attempts(tmp_path) or runner.poll())
    cluster.kill("new")
    add_node(cluster, "odd", ["NVIDIA L4"], "3.0")
    (tmp_path / ".go").touch()
    add_node(cluster, "heir", ["NVIDIA L4"], "2.0")
    done = finish(runner)
    assert done.returncode == 0, done.stderr
    assert [each["NODE"] for each in attempts(tmp_path)] == ["new", "heir"]
    assert "No node is left that has NVIDIA L4" in done.stderr
    assert "libraries differ: made-up (2.0 -> 3.0)" in done.stderr

    refused = finish(start(cluster, path, "--accelerator", "L4"))
    assert (refused.returncode, "have different libraries" in refused.stderr) == (2, True)


def test_a_lost_head_ends_the_run_with_a_message(cluster, suite, tmp_path):
    runner = start(cluster, suite("waits_for = ['never']"), "--accelerator", "T4")
    wait_for(lambda: attempts(tmp_path) or runner.poll())
    cluster.kill("head")
    done = finish(runner)
    assert (done.returncode, "finished trials are safe" in done.stderr) == (2, True), done.stderr
