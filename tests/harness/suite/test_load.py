import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import InputError
from harness.suite.configs import SETTINGS
from harness.suite.load import load_suite
from tests.sample import ROOT

HEAD = '[data]\nsource = "some/data"\n[defaults]\nmodel = "some/model"\n'
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def column(suite, key):
    return {config.name: getattr(config.settings, key, None) for config in suite.configs}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("suite") / "mine.toml"

    def load(text, *overrides):
        path.write_text(text, encoding="utf-8", newline="")
        return load_suite(path, overrides)

    return load


@pytest.mark.parametrize("path", sorted((ROOT / "suites").glob("*.toml")), ids=lambda p: p.stem)
def test_built_in_suites_load_by_name_and_by_path(path):
    assert load_suite(path.stem) == load_suite(path)


def test_lora_ranks_is_the_studys_recipe():
    suite = load_suite("lora_ranks")
    ranks = {"full": None, "lora-r4": 4, "lora-r8": 8, "lora-r16": 16, "lora-r32": 32}
    assert column(suite, "rank") == ranks
    assert list(column(suite, "lr").values()) == [2e-5] + [1e-4] * 4
    assert len(suite.study.seeds) == 5


def test_overrides_reach_their_configs_in_order():
    changes = ["lr=1e-2", "lora-*:lr=1e-3", "lora-r4:lr=5e-3", "seeds=[1]", "data.max_train=20"]
    suite = load_suite("quickstart", changes)
    assert column(suite, "lr") == {"full": 1e-2, "lora-r4": 5e-3, "lora-r16": 1e-3, "svm": None}
    assert (suite.study.seeds, suite.study.data.max_train) == ([1], 20)


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ("rank=[1, 2]", ["full", "lora-r1", "lora-r2", "svm"]),
        ("lora-*:rank=64", ["full", "lora-r64", "svm"]),
        ("svm:grid.c=[0.5, 2]", ["full", "lora-r4", "lora-r16", "svm-c_0.5", "svm-c_2"]),
    ],
)
def test_a_grid_axis_takes_a_list(change, names):
    assert [config.name for config in load_suite("quickstart", [change]).configs] == names


def test_other_data_is_found_from_the_working_directory_and_drops_the_note(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bert").mkdir()
    assert "no finding" in load_suite("quickstart").study.data.note
    suite = load_suite("quickstart", ["model=bert"], data="mine.csv")
    assert (suite.study.data.source, suite.study.data.note) == (str(tmp_path / "mine.csv"), None)
    assert suite.configs[0].settings.model == str(tmp_path / "bert")


def test_a_suite_saved_by_notepad_reads_the_same(load):
    text = HEAD + '[[config]]\nmethod = "lora"\n'
    assert load("\ufeff" + text.replace("\n", "\r\n")) == load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\n" + HEAD, "Did you mean 'seeds'"),
        ("epochs = 1\n" + HEAD, r"under \[defaults\]"),
        (HEAD, "has no config"),
        (HEAD + 'epocs = 1\n[[config]]\nmethod = "full"', "Did you mean 'epochs'"),
        (HEAD + '[[config]]\nmethod = "Lora"', "Did you mean 'lora'"),
        (HEAD + '[[config]]\nmethod = "full"\nrank = 4', "Unknown key 'rank'"),
        (HEAD + '[[config]]\nmethod = "lora"\ngrid.rank = 4', "needs a list"),
        (HEAD + '[[config]]\nmethod = "lora"\nrank = 0', "rank = 0 in config 'lora'"),
        (HEAD + '[[config]]\nmethod = "lora"\nepochs = true', "epochs = True"),
        (HEAD + '[[config]]\nmethod = "lora"\ngrid.lr = [1e-3, 0.001]', "Two configs are named"),
        (HEAD + '[[config]]\nmethod = "full"\npadding = "grouped"', "stock engine only"),
        (HEAD + '[[config]]\nmethod = "full"\nclean = "tweets"', "Did you mean 'tweet'"),
        (HEAD + '[[config]]\nmethod = "predictions"', "'file' is missing"),
        ('baseline = "ful"\n' + HEAD + '[[config]]\nmethod = "full"', "Did you mean 'full'"),
        ('name = "../up"\n' + HEAD + '[[config]]\nmethod = "full"', "name = '../up'"),
        ("[data\n", "line 1"),
        (
            HEAD + f'[[config]]\nmethod = "lora"\ngrid.rank = {[*range(1, 99)]}\n'
            f"grid.epochs = {[*range(1, 99)]}",
            "the limit is 2,000",
        ),
    ],
)
def test_a_bad_suite_names_the_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("epochs", "KEY=VALUE"),
        ("data.maxtrain=1", "Did you mean 'data.max_train'"),
        ("nobody:lr=1", "changes nothing"),
        ("svm:epochs=1", "changes nothing"),
        ("lora-r4:rank=2", "grid axis"),
        ("seeds=[1, 1]", "twice"),
    ],
)
def test_a_bad_override_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        load_suite("quickstart", [change])


def test_a_file_of_any_name_gives_a_suite(tmp_path):
    (path := tmp_path / "my suite (1).toml").write_text(HEAD + '[[config]]\nmethod = "full"')
    assert load_suite(path).study.name == "my suite _1_"


def test_only_must_match():
    assert [c.name for c in load_suite("quickstart").select(["svm", "*r4"])] == ["lora-r4", "svm"]
    with pytest.raises(InputError, match="Did you mean 'lora-r4'"):
        load_suite("quickstart").select(["lora-4"])


axes = st.lists(st.integers(1, 500), min_size=1, max_size=5, unique=True)


@seeded
@given(ranks=axes, epochs=axes)
def test_a_grid_gives_each_combination_once(load, ranks, epochs):
    suite = load(HEAD + f'[[config]]\nmethod = "lora"\ngrid.rank = {ranks}\ngrid.epochs = {epochs}')
    found = [(config.settings.rank, config.settings.epochs) for config in suite.configs]
    assert found == [(rank, count) for rank in ranks for count in epochs]


keys = st.sampled_from(
    [*sorted(SETTINGS), "name", "method", "grid", "grid.rank", "grid.model", "seeds", "data"]
    + [f"data.{key}" for key in ("source", "text", "split")]
)
values = st.sampled_from(
    [
        *("0", "-1", "3", "0.5", "nan", "true", '""', '"x"', '"{x}"', '"\\u0000"', "2020-01-01"),
        *("[]", "[1, 2]", '["a"]', "[[1]]", "{}", "{a = 1}", f'"{"x" * 5000}"'),
    ]
)


@seeded
@given(key=keys, value=values, place=st.sampled_from(["top", "defaults", "config", "--set"]))
def test_any_value_anywhere_loads_or_gets_a_message(load, key, value, place):
    line = {place: f"{key} = {value}\n"}.get
    text = f'{line("top", "")}{HEAD}{line("defaults", "")}[[config]]\nmethod = "lora"\n'
    try:
        suite = load(text + line("config", ""), *([f"{key}={value}"] if line("--set") else []))
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert suite.study.baseline in [config.name for config in suite.configs]


def test_majority_is_not_the_default_baseline(load):
    majority = '[[config]]\nmethod = "majority"\n'
    assert load(HEAD + majority + '[[config]]\nmethod = "bilstm"').study.baseline == "bilstm"
    assert load(HEAD + majority).study.baseline == "majority"


def test_a_shared_value_that_one_method_refuses_says_where_it_is_from(load):
    configs = '[[config]]\nmethod = "full"\n[[config]]\nmethod = "embedding"\n'
    with pytest.raises(InputError, match=r"config 'embedding'.* comes from \[defaults\]"):
        load(HEAD + 'head = "dense"\n' + configs)
    with pytest.raises(InputError, match=r"config 'embedding'.*--set 'NAME:head=dense'"):
        load(HEAD + configs, "head=dense")
    with pytest.raises(InputError, match=r"'bilstm'\.$"):
        load(HEAD + 'head = "own"\n' + configs + 'head = "dense"')


def test_empty_vectors_are_none():
    suite = load_suite("small_models", ["glove-cnn:vectors="])
    vectors = column(suite, "vectors")
    assert vectors["glove-cnn"] is None and vectors["glove-bilstm"].endswith("100d.txt")
