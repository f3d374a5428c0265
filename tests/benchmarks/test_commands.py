"""Every command and its API function, on a small and a large file.

The suite's methods train in a second or two, so that the times are the harness's own.
"""

import shutil
import signal
from types import SimpleNamespace

import pytest

import bench
from tests.commands import command, start

FILES = {
    "small": ("wild/spam.csv", "v2", "v1"),
    "large": ("sentiment140/training.100k.label_text.csv", "text", "label"),
}
SUITE = """
seeds = [1, 2, 3]
data = {{source = '{}', text = '{}', label = '{}'}}
config = [{{method = 'tfidf_svm', name = 'svm'}}, {{method = 'naive_bayes'}}]
"""
# By case: the function, its arguments and its options. A capital names a path of `study`.
CASES = {
    "init": ("init", ["DATA"], {"out": "NEW"}),
    "dry_run": ("run", ["SUITE"], {"out": "NEW", "dry_run": True}),
    "run": ("run", ["SUITE"], {"out": "NEW"}),
    "run_again": ("run", ["SUITE"], {"out": "RUN"}),
    "report": ("report", ["RUN"], {}),
    "baseline": ("baseline", ["RUN"], {"out": "NEW"}),
    "gate_a_run": ("gate", ["RUN"], {"baseline": "BASELINE"}),
    "gate_a_suite": ("gate", ["SUITE"], {"baseline": "BASELINE"}),
    "compare": ("compare", ["RUN", "OTHER"], {"out": "NEW"}),
    "predict": ("predict", ["RUN", "svm", "DATA"], {"out": "TABLE"}),
}

through_both = pytest.mark.parametrize("through", ["api", "command"])


@pytest.fixture(scope="module", params=FILES)
def study(request, shared_data, tmp_path_factory):
    """Making it also imports what the API needs, so the API's times hold no imports."""
    folder, (file, *columns) = tmp_path_factory.mktemp("study"), FILES[request.param]
    paths = SimpleNamespace(DATA=shared_data / file, SUITE=folder / "suite.toml")
    paths.RUN, paths.OTHER, paths.BASELINE = folder / "run", folder / "other", folder / "base.json"
    paths.SUITE.write_text(SUITE.format(paths.DATA, *columns))
    bench.run(paths.SUITE, out=paths.RUN, threads=2, progress=False)
    bench.run(paths.SUITE, out=paths.OTHER, threads=1, progress=False)
    bench.baseline(paths.RUN, paths.BASELINE)
    yield paths
    shutil.rmtree(folder)


def time_it(benchmark, through, name, arguments, options):
    if through == "api":
        benchmark.pedantic(getattr(bench, name), arguments, options)
        return
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
    ]
    done = benchmark.pedantic(command, [name, *arguments, *flags])
    assert done.returncode == 0, done.stderr


@through_both
@pytest.mark.parametrize("case", CASES)
def test_command(benchmark, study, tmp_path, case, through):
    paths = vars(study) | {"NEW": tmp_path / "new.toml", "TABLE": tmp_path / "new.csv"}
    name, arguments, options = CASES[case]
    options = {key: paths.get(value, value) for key, value in options.items()}
    if case in ("run", "run_again"):
        options["threads"] = 2
    time_it(benchmark, through, name, [paths.get(each, each) for each in arguments], options)


@through_both
def test_doctor(benchmark, through):
    time_it(benchmark, through, "doctor", [], {})


@through_both
def test_demo_until_its_page_is_up(benchmark, study, through):
    pytest.importorskip("gradio")
    if through == "api":
        benchmark.pedantic(bench.demo, [study.RUN]).close()
        return

    def serve():
        process = start("demo", study.RUN)
        assert any("http://127.0.0.1" in line for line in process.stdout)
        return process

    benchmark.pedantic(serve).send_signal(signal.SIGINT)
