"""The runner's loop, on places that only pretend to train."""

import errno
import fcntl
import socket
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace as Fake

import pytest

import bench
from harness.cluster import link, parcels
from harness.cluster.kinds import choose_kind
from harness.cluster.node import Node
from harness.cluster.paths import NodePaths
from harness.running import ledger, runner, scheduler
from harness.running.chore import Chore
from harness.running.devices import Card
from harness.running.listener import Listener
from harness.running.places import Ended, Lost, Where
from harness.running.plan import open_plan
from harness.store.folder import RunFolder
from harness.suite.load import load_suite
from tests.commands import trials_of
from tests.scale.rig import probe, probe_suite


class Pretender:
    gpu = None

    def __init__(self, cpu, before=lambda job: None):
        self.name, self.cpu, self.before, self.ran = "pretender", cpu, before, []

    def run(self, job, work, on_event):
        self.ran.append((job.config, job.settings["x"], job.seed))
        self.before(job)
        trial = job.blank_trial()
        trial.status, trial.model_bytes = "ok", 1
        trial.validation_scores = {"macro_f1": job.settings["x"] / 10}
        (work / "model").mkdir()
        return Ended(trial, "")


class Heard(Listener):
    def __init__(self):
        self.events = []

    def say(self, message):
        self.events.append(message)

    def end_trial(self, job, trial):
        self.events.append(job.seed)

    def end_round(self):
        self.events.append("round")


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    home = tmp_path_factory.mktemp("suite")
    configs = [probe("tuned", "tune.x = [1, 3, 2]"), probe("plain")]
    suite = load_suite(probe_suite(home, home, configs, seeds=[1, 2, 3]))
    with open_plan(suite, (), Where("cpu"), print) as plan:
        return plan


@pytest.fixture
def execute(plan, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "TICK_S", 0.01)

    def execute(places, listener=None, plan=plan):
        site = Fake(places=lambda: [*places], stage=lambda requests: None, patience_s=0.05)
        loop = runner.Runner(RunFolder(tmp_path), plan.suite.study.seeds)
        return loop.execute(replace(plan, site=site), listener or Listener())

    return execute


def test_one_place_goes_round_by_round(plan, execute):
    execute([place := Pretender(plan.site.cpu)], heard := Heard())
    assert heard.events[:5] == [1, 1, 1, 1, "round"]
    assert heard.events[-2:] == [3, "round"]
    assert place.ran[4:] == [("tuned", 3, 2), ("plain", 0, 2), ("tuned", 3, 3), ("plain", 0, 3)]


def test_later_seeds_wait_for_their_search_while_others_go_ahead(plan, execute, tmp_path):
    last_began = threading.Event()

    def before(job):
        if (job.config, job.seed) == ("plain", 3):
            last_began.set()
        if job.is_candidate and job.settings["x"] == 3:
            assert last_began.wait(60)

    places = [Pretender(plan.site.cpu, before) for _ in range(2)]
    assert not execute(places)
    later = [(x, seed) for p in places for name, x, seed in p.ran if name == "tuned" and seed > 1]
    assert sorted(later) == [(3, 2), (3, 3)]
    assert [len(trials) for trials in trials_of(tmp_path).values()] == [3, 3]


def test_a_tie_between_seeds_goes_to_the_first_even_if_it_ends_last(plan, execute, tmp_path):
    others_ended = threading.Event()

    class Counting(Heard):
        def end_trial(self, job, trial):
            super().end_trial(job, trial)
            if len([event for event in self.events if event != "round"]) == 7:
                others_ended.set()

    def before(job):
        assert (job.config, job.seed) != ("plain", 1) or others_ended.wait(60)

    execute([Pretender(plan.site.cpu, before) for _ in range(2)], Counting())
    plain = RunFolder(tmp_path).run().configs[1]
    assert plain.model == plain.trials[1]
    kept = [RunFolder(tmp_path).model_dir(key).exists() for key in plain.trials.values()]
    assert kept == [True, False, False]


def test_a_shared_trial_is_announced_under_the_config_that_runs_it(plan, execute):
    plain = next(job for job in plan.jobs if job.config == "plain")
    twin, announced = plain.model_copy(update={"config": "tuned"}), []
    listener = Listener()
    listener.begin = lambda pending, *_: announced.extend(job.config for job in pending)
    execute([place := Pretender(plan.site.cpu)], listener, replace(plan, jobs=[plain, twin]))
    assert announced == [name for name, *_ in place.ran] == ["plain"]


def test_a_place_of_another_kind_gets_nothing(plan, execute):
    other = Pretender(plan.site.cpu.model_copy(update={"name": "another"}))
    execute([other, Pretender(plan.site.cpu)])
    assert not other.ran


def test_a_trial_that_takes_down_three_nodes_has_failed(plan, execute):
    def before(job):
        if (job.config, job.seed) == ("plain", 2):
            raise Lost("gone")

    [failed] = execute([place := Pretender(plan.site.cpu, before)])
    assert "lost with its node 3 times" in failed.failure.message
    assert (place.ran.count(("plain", 0, 2)), len(place.ran)) == (3, 10)


def test_without_a_place_it_says_so_and_gives_up(plan, execute, tmp_path):
    def before(job):
        if job.seed == 2:
            places.clear()
            raise Lost("gone")

    places, heard = [Pretender(plan.site.cpu, before)], Heard()
    with pytest.raises(bench.InputError, match=r"No node is left.*finished trials are safe"):
        execute(places, heard)
    assert "Waiting up to" in heard.events[-1]
    assert [len(trials) for trials in trials_of(tmp_path).values()] == [1, 1]


def test_run_json_is_not_rewritten_for_a_trial_that_changes_nothing(plan, execute, monkeypatch):
    plain = next(job for job in plan.jobs if job.config == "plain")
    many = replace(plan, jobs=[plain.with_seed(seed) for seed in range(10, 50)])
    writes, write = [], runner.write_record
    monkeypatch.setattr(runner, "write_record", lambda *each: writes.append(write(*each)))
    execute([Pretender(plan.site.cpu)], plan=many)
    assert len(writes) == 3


def test_a_chore_takes_a_bounded_share_of_the_time_and_is_never_forgotten():
    now, done = Fake(s=0), []

    def work():
        done.append(now.s)
        now.s += 1

    chore = Chore(work, lambda: now.s)
    for _ in range(50):
        chore.want()
        chore.do_if_due()
        now.s += 1
    chore.do()
    chore.do()
    assert done == [0, 21, 42, 53]


def node(cpu="Xeon", cores=8, gpus=(), torch="2.13"):
    made = Node(None, {"id": "0" * 8, "host": cpu})
    made.cpu, made.cores, made.versions = cpu, cores, {"torch": torch}
    made.cards = [Card(number, name, "") for number, name in enumerate(gpus)]
    return made


@pytest.mark.parametrize(
    ("nodes", "where", "message"),
    [
        ([node(gpus=["T4"]), node(gpus=["L4"])], Where(), r"kinds of device \(L4; T4\)"),
        ([node("EPYC"), node()], Where(), r"kinds of device \(EPYC; Xeon\)"),
        ([node(cores=4), node()], Where(), "from 4 to 8 cores"),
        ([node()], Where(threads=9), "No node has 9 cores"),
        ([node(), node(torch="2.11")], Where(), r"torch \(2.13 -> 2.11\)"),
    ],
)
def test_nodes_that_differ_are_refused(nodes, where, message):
    with pytest.raises(bench.InputError, match=message):
        choose_kind(nodes, where)


def test_a_pin_leaves_out_other_nodes_and_cpu_trials_keep_to_one_kind():
    nodes = [node("EPYC", gpus=["T4"]), *[node(gpus=["T4"] * 2)] * 2, node(gpus=["L4"], torch="1")]
    kind = choose_kind(nodes, Where(accelerator="t4"))
    assert (kind.gpu, kind.cpu.name, kind.cpu.threads) == ("T4", "Xeon", 4)
    assert [*map(kind.lacking, nodes)] == [None, None, None, "It has L4."]
    assert "2.13 -> 2.11" in kind.lacking(node(gpus=["T4"], torch="2.11"))


def test_a_whole_name_picks_a_kind_whose_words_another_has_too():
    nodes = [node(gpus=["NVIDIA H200 NVL"]), node(gpus=["NVIDIA H200"])]
    kind = choose_kind(nodes, Where(accelerator="nvidia h200"))
    assert [*map(kind.lacking, nodes)] == ["It has NVIDIA H200 NVL.", None]
    with pytest.raises(bench.InputError, match="its whole name"):
        choose_kind(nodes, Where(accelerator="H200"))


def test_a_cloned_models_history_stays_on_the_runner(tmp_path):
    model = tmp_path / ".models" / "mine"
    sent = {".gitattributes", "config.json", "1_Pooling/config.json"}
    for name in sent | {".git/config", ".git/lfs/weights", "1_Pooling/.cache/lock"}:
        (model / name).parent.mkdir(parents=True, exist_ok=True)
        (model / name).touch()
    paths = NodePaths("/node")
    request = {"method": "lora", "plugin_file": None, "settings": {"model": str(model)}}
    paths.translate(request | {"task": {"rows_file": None}})
    assert {*paths.take_unsent().values()} == {model / name for name in sent}


def test_files_of_any_size_arrive_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "PARCEL_BYTES", 4)
    (tmp_path / "from" / "deep").mkdir(parents=True)
    contents = {f"deep/{size}": bytes(range(size)) for size in range(10)}
    for name, content in contents.items():
        (tmp_path / "from" / name).write_bytes(content)
    for parcel in parcels.pack(parcels.files_of(tmp_path / "from", "to")):
        assert sum(len(part) for _, part in parcel) <= 4
        parcels.unpack(parcel, tmp_path)
    assert {name: (tmp_path / "to" / name).read_bytes() for name in contents} == contents
    with pytest.raises(bench.InputError, match="leave its folder"):
        parcels.unpack([("../outside", b"")], tmp_path / "to")


def test_a_wrong_address_or_a_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(link, "find_spec", lambda name: name)
    with socket.socket() as closed, pytest.raises(bench.InputError, match="Nothing answers"):
        closed.bind(("127.0.0.1", 0))
        link.Link(f"127.0.0.1:{closed.getsockname()[1]}", tmp_path)
    monkeypatch.setattr(link, "find_spec", lambda name: None)
    with pytest.raises(bench.InputError, match=r"finetune-bench\[ray\]"):
        link.Link("auto", tmp_path)


def as_a_mounted_drive(monkeypatch, drive):
    """It has no locks and no links."""
    flock = fcntl.flock

    def refuse(*_, **__):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def lock(file, operation):
        number = file if isinstance(file, int) else file.fileno()
        on_drive = drive in Path(f"/proc/self/fd/{number}").resolve().parents
        return refuse() if on_drive else flock(file, operation)

    for name, stand_in in {"fcntl.flock": lock, "os.link": refuse, "os.symlink": refuse}.items():
        monkeypatch.setattr(name, stand_in)


def test_a_drive_without_locks_or_links_holds_a_run(tmp_path, monkeypatch):
    suite, folder = probe_suite(tmp_path, tmp_path, [probe("a")]), RunFolder(tmp_path / "drive")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(ledger, "gettempdir", lambda: tmp_path / "tmp")
    as_a_mounted_drive(monkeypatch, folder.path)
    assert not bench.run(suite, out=folder.path, progress=False).failed
    with ledger.locked(folder), pytest.raises(bench.InputError, match="Another run"):
        bench.run(suite, out=folder.path, progress=False)
    files = [file for file in folder.path.rglob("*") if not file.is_dir()]
    assert not [f for f in files if f.is_symlink() or f.stat().st_nlink > 1 or "lock" in f.name]
