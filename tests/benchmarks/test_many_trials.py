"""500 tiny trials: the runner's own cost a trial must not grow. Run with -s to see the figures."""

import json
import subprocess
import sys

import numpy as np
import pytest

from tests.sample import ROOT, SAMPLE
from tests.scale.cluster import ADDRESS, finish, isolated_cluster

TRIALS, WINDOW = 500, 100
SUITES = {
    "seeds": f"seeds = {[*range(TRIALS)]}\nconfig = [{{method = 'majority'}}]",
    "configs": f"seeds = [1]\n[[config]]\nmethod = 'tfidf_svm'\ngrid.c = {[*range(1, TRIALS + 1)]}",
}
# At each trial's end: the clock, the runner's processor time, and the trial's own time.
TIMED = """
import json, sys, time
from bench.progress import Display
from harness.running import ledger
from harness.running.places import Where
from harness.running.plan import open_plan
from harness.running.runner import Runner
from harness.store.folder import RunFolder
from harness.suite.load import load_suite
from reports.build import Summary

class Timed(Display):
    def end_trial(self, job, trial):
        super().end_trial(job, trial)
        marks.append((time.perf_counter(), time.process_time(), trial.times.trial_s))

suite, folder, marks = load_suite(sys.argv[1]), RunFolder(sys.argv[2]), []
display = Timed(suite.study.metric, Summary(folder).rewrite)
where = Where(threads=1, ray=sys.argv[3] or None)
with open_plan(suite, (), where, display.say) as plan, ledger.locked(folder):
    assert not Runner(folder, suite.study.seeds).execute(plan, display)
print(json.dumps(marks))
"""


def check(benchmark, start, shape, tmp_path, ray=""):
    suite, places = tmp_path / "suite.toml", 2 if ray else 1
    data = f"data = {{source = '{SAMPLE}', max_train = 30, max_validation = 9, max_test = 9}}"
    suite.write_text(f"{data}\n{SUITES[shape]}")
    command = sys.executable, "-c", TIMED, suite, tmp_path / "run", ray
    done = benchmark.pedantic(lambda: finish(start(*command)))
    assert done.returncode == 0, done.stderr
    marks = np.array(json.loads(done.stdout))
    assert len(marks) == TRIALS == len([*tmp_path.glob("run/trials/*")])
    costs = {}
    # The first few wait for the workers' imports, and the first summary for its own.
    for name, window in {"early": marks[10 : 11 + WINDOW], "late": marks[-WINDOW - 1 :]}.items():
        wall_s, runner_s, _ = (window[-1] - window[0]) / WINDOW
        own_s = window[1:, 2].mean()
        costs[name] = {"runner_s": runner_s, "between_s": places * wall_s - own_s, "own_s": own_s}
    benchmark.extra_info |= costs
    print(shape, ray, {n: {k: round(float(v), 4) for k, v in c.items()} for n, c in costs.items()})
    assert costs["late"]["runner_s"] < 1.5 * costs["early"]["runner_s"] + 0.002


@pytest.mark.parametrize("shape", SUITES)
def test_locally(benchmark, tmp_path, shape):
    def start(*command):
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=ROOT, stdout=pipe, stderr=pipe, text=True)

    check(benchmark, start, shape, tmp_path)


@pytest.mark.parametrize("shape", SUITES)
def test_on_ray(benchmark, tmp_path, shape):
    with isolated_cluster(tmp_path) as cluster:
        cluster.add("head")
        cluster.add("second")
        check(benchmark, cluster.start, shape, tmp_path, ADDRESS)
