"""The manual's commands, suites and links are the product's."""

import re
import shutil
import tomllib
from urllib.parse import unquote

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from bench.cli import app
from harness.suite.load import load_suite
from harness.suite.paths import BUILT_IN
from reports.errors.rules import read_rules
from tests import markdown
from tests.sample import POSTS, ROOT, SAMPLE

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BENCH = get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def options_of(*commands):
    return {"--help"} | {name for c in commands for option in c.params for name in option.opts}


def check_names(words):
    """For a mention or a synopsis, which need not be whole."""
    command = BENCH if words[0].startswith("-") else BENCH.commands[words[0]]
    assert set(re.findall(r"--[\w-]+", " ".join(words))) <= options_of(command), words


def check_command(words):
    name, *arguments = words
    if name.startswith("-") or any(word.startswith("[--") for word in arguments):
        return check_names(words)
    given = BENCH.commands[name].make_context(name, arguments).params
    if (suite := given.get("suite")) and re.fullmatch(r"[a-z]\w*|(suites|ci)/.*", suite):
        suite = ROOT / suite if "/" in suite else suite
        load_suite(suite, given["set_"] or (), given["data"]).select(given["only"] or ())
    if name == "predict":
        suite = BUILT_IN / f"{str(given['run']).removeprefix('runs/')}.toml"
        if suite.exists():
            load_suite(suite).select(given["config"])


@each_page
def test_commands_parse_and_their_suites_expand(page):
    for words in markdown.commands(page.read_text()):
        check_command(words)


@each_page
def test_commands_and_options_in_the_prose_exist(page):
    for span in markdown.tokens(page.read_text(), "code_inline"):
        first, *words = span.content.split()
        if first == "bench" and words:
            check_names(words)
        elif first.startswith("--") and not first.startswith("--benchmark"):
            assert first in options_of(BENCH, *BENCH.commands.values())


@each_page
def test_toml_examples_load(page, tmp_path):
    text, file = page.read_text(), tmp_path / "example.toml"
    for name, code in re.findall(r"Save this as `(\w+\.py)`.*?```python\n(.*?)```", text, re.S):
        (tmp_path / name).write_text(code)
    rest = {
        "data": "[data]\nsource = 'reviews.csv'",
        "defaults": "[defaults]\nmodel = 'FacebookAI/roberta-base'",
        "config": "[[config]]\nmethod = 'full'",
    }
    for example in markdown.examples(text, "toml"):
        if "rule" in (keys := tomllib.loads(example)):
            file.write_text(example)
            read_rules(file)
        else:
            file.write_text("\n".join([example, *(rest[k] for k in rest if k not in keys)]))
            load_suite(file)


@each_page
def test_links_resolve(page):
    for link in markdown.links(page.read_text()):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / (path or page.name)
        assert target.exists(), link
        assert not anchor or anchor in markdown.anchors(target.read_text()), link


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("bench train quickstart", "train"),
        ("cd x && bench run quickstart \\\n  --epochs 1  # fast", "--epochs"),
        ('sbatch --wrap "bench gate suite.toml"', "baseline"),
        ("bench run quick", "neither a file nor a built-in"),
        ("bench run suites/quickstart.toml --set epoch=1", "Unknown key"),
        ("bench run quickstart --only 'bert*'", "matches no config"),
        ("bench predict runs/quickstart lora-r5 --text x", "matches no config"),
        ("bench report RUN [--formats md|csv]", "--formats"),
    ],
)
def test_a_wrong_command_is_caught(script, message):
    [words] = markdown.commands(f"```sh\n{script}\n```")
    with pytest.raises(Exception, match=message):
        check_command(words)


def test_the_readmes_way_from_your_own_data_to_a_gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "reviews.csv")
    said = {}
    for name, *arguments in markdown.commands(PAGES[0].read_text()):
        if "reviews" in arguments[0]:
            if name == "run":
                arguments += ["--only", "svm"]
            if name == "predict":
                arguments[1] = "svm"
            done = CliRunner().invoke(app, [name, *arguments], catch_exceptions=False)
            assert done.exit_code == 0, done.output
            said[name] = done.stdout
    assert said.keys() == {"init", "run", "predict", "baseline", "gate"}
    assert (tmp_path / "runs/reviews/report/index.html").exists()
    assert set(said["predict"].splitlines()[1].split(",")) & set(POSTS["label"])
    assert "identical" in said["gate"]
