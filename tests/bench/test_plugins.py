import re

import pytest
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.neighbors import NearestCentroid

import bench
from harness.data.load import load_dataset
from harness.suite.load import load_suite
from tests.commands import command, trials_of, write_suite
from tests.sample import ROOT, SAMPLE

HEAD = "import numpy as np\nimport bench\n"
GUESSER = """
class Guesser(bench.Method):
    answer: str = "np.random.randint(3, size=len(examples))"

    def fit(self, train, validation, context):
        import time
        from helper import PAUSE_S

        with context.clock.phase("load"):
            time.sleep(PAUSE_S)
        time.sleep(PAUSE_S)
        return self

    def predict(self, examples):
        return bench.Prediction(eval(self.answer))
"""


@pytest.mark.filterwarnings("ignore:.*zero standard deviation")
def test_the_manuals_plug_in_runs_from_another_directory(tmp_path):
    manual = (ROOT / "docs" / "methods.md").read_text().partition("## Your own method")[2]
    code, table = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "centroids.py").write_text(code)
    suite = tmp_path / "suite.toml"
    suite.write_text(f"seeds = [1]\ndata.source = '{SAMPLE}'\n{table}")
    done = command("run", suite, "--out", tmp_path / "run", cwd=ROOT)
    assert done.returncode == 0, done.stderr
    (trial,) = trials_of(tmp_path / "run")["Centroids"]
    data = load_dataset(load_suite(suite).study.data)
    train, test = (data.rows[data.rows["split"] == split] for split in ("train", "test"))
    hashed = HashingVectorizer(n_features=trial.settings["features"]).transform
    peer = NearestCentroid().fit(hashed(train["text"]), train["label"])
    assert trial.test_scores["accuracy"] == peer.score(hashed(test["text"]), test["label"])
    assert trial.model_bytes


def test_a_plug_in_is_seeded_timed_checked_and_trained_again_after_an_edit(tmp_path):
    (tmp_path / "guesser.py").write_text(HEAD + GUESSER)
    (tmp_path / "helper.py").write_text("PAUSE_S = 0.05")
    configs = [
        "{name = 'random', method = 'guesser:Guesser'}",
        "{name = 'cheat', method = 'guesser:Guesser', answer = 'examples.labels'}",
        "{name = 'names', method = 'guesser:Guesser', answer = 'examples.texts'}",
    ]
    suite, out = write_suite(tmp_path, configs, seeds=[1, 2]), tmp_path / "run"
    result = bench.run(suite, out=out, progress=False)
    assert {trial.config for trial in result.failed} == {"cheat", "names"}
    assert all("a number from 0 to 2" in trial.failure.message for trial in result.failed)
    before = trials_of(out)["random"]
    assert before[0].test_scores != before[1].test_scores
    assert before[0].times.train_s >= 0.05 and before[0].times.load_s >= 0.05
    assert before[0].model_bytes is None

    (tmp_path / "helper.py").write_text("PAUSE_S = 0")
    bench.run(suite, out=out, only="random", progress=False)
    after = trials_of(out)["random"]
    assert after[0].key != before[0].key
    assert after[0].test_scores == before[0].test_scores


def test_a_file_that_a_plug_in_reads_counts_by_its_content(tmp_path):
    source = GUESSER.replace("    answer:", "    words: str\n    paths = ('words',)\n    answer:")
    (tmp_path / "guesser.py").write_text(HEAD + source)
    (tmp_path / "helper.py").write_text("PAUSE_S = 0")
    (tmp_path / "words.txt").write_text("one")
    suite = write_suite(tmp_path, ["{method = 'guesser:Guesser', words = 'words.txt'}"])
    bench.run(suite, out=tmp_path / "run", progress=False)
    (tmp_path / "words.txt").write_text("two")
    planned = bench.run(suite, out=tmp_path / "run", dry_run=True, progress=False)
    assert planned.trials["status"].tolist() == ["to run"]


@pytest.mark.parametrize(
    ("method", "source", "message"),
    [
        ("mine.py:A", "", "module:Class"),
        ("other:A", "", "Put other.py in"),
        ("mine:Gueser", GUESSER, "Did you mean 'Guesser'"),
        ("mine:A", "class A: ...", "Subclass bench.Method"),
        ("mine:A", "class A(bench.Method): ...", "define `fit`"),
        ("mine:A", "import nothing_here", "at line 3: ModuleNotFoundError"),
        ("mine:A", "def", "SyntaxError"),
    ],
)
def test_a_bad_plug_in_is_refused(tmp_path, method, source, message):
    (tmp_path / "mine.py").write_text(HEAD + source)
    with pytest.raises(bench.InputError, match=message):
        load_suite(write_suite(tmp_path, [f"{{method = '{method}'}}"]))


def test_a_hidden_folder_is_no_part_of_an_input(tmp_path):
    class Reader(bench.Method):
        folder: str
        paths = ("folder",)

        def fit(self, train, validation, context): ...

    (tmp_path / "words.txt").write_text("one")
    before = Reader(folder=str(tmp_path)).inspect(None).inputs
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "config").write_text("a token")
    assert Reader(folder=str(tmp_path)).inspect(None).inputs == before
