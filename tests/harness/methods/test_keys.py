"""What shapes a result must enter its trial's key."""

import pytest

from harness.errors import InputError
from harness.methods import METHODS
from harness.suite.load import load_suite
from tests.commands import write_suite
from tests.harness.methods.fitting import context_for

PLUGIN = """
from pathlib import Path
import bench

class Own(bench.Method):
    {}

    def fit(self, train, validation, context): ...
"""


def plug_in(folder, body):
    (folder / "own.py").write_text(PLUGIN.format(body))
    return load_suite(write_suite(folder, ["{method = 'own:Own'}"])).configs[0].settings


@pytest.mark.parametrize(
    "name", [name for name in METHODS if "clean" in METHODS[name].model_fields]
)
def test_a_cleaning_brings_the_libraries_that_it_uses(name):
    def libraries(cleaning):
        return set(METHODS[name].model_construct(clean=cleaning).libraries)

    assert libraries("tweet") == libraries("none")
    assert libraries("emoji_words") - libraries("none") == {"emoji"}
    assert libraries("marked_negation") >= {"emoji", "regex"}
    assert "scikit-learn" in libraries(["lower", "drop_stop_words"])


@pytest.mark.parametrize("name", ["metric", "seed", "data", "device", "threads", "regex"])
def test_a_setting_that_the_key_would_lose_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=f"a setting '{name}'.*Rename it"):
        plug_in(tmp_path, f"{name}: int = 0; libraries = ('regex',)")


@pytest.mark.parametrize(
    "field", ["str = 'words.txt'", "Path = Path('words.txt')", "list[str] = ['words.txt']"]
)
def test_a_default_file_counts_by_its_content(tmp_path, field):
    def inputs(content):
        (tmp_path / "words.txt").write_text(content)
        method = plug_in(tmp_path, f"words: {field}; paths = ('words',)")
        return context_for(method, ["a", "b"], tmp_path).inspection.inputs

    assert inputs("one") == inputs("one") != inputs("two")


def test_a_file_in_the_working_directory_is_no_name_on_the_hub(tmp_path, monkeypatch):
    method = plug_in(tmp_path, "words: str = 'words.bin'; paths = ('words',)")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    def inputs(content):
        (tmp_path / "here" / "words.bin").write_text(content)
        return context_for(method, ["a", "b"], tmp_path).inspection.inputs

    assert inputs("one") != inputs("two")
