"""`bench init`, then `bench run`, is all that it takes."""

import pandas as pd
import pytest

import bench
from harness.data.load import load_dataset
from harness.suite.load import load_suite
from tests.commands import command
from tests.harness.data.samples import HEADER, delimited, labelled, save, save_workbook

ROWS = [[f"Plain remark number {n}", ("bad", "good")[n % 2]] for n in range(40)]
RUSSIAN = [[f"Очень хороший товар номер {n}", label] for n, (_, label) in enumerate(ROWS)]
STRAY = [*ROWS, ['"One', "bad"], ['Six"', "good"]]
PARTS = ["train"] * 30 + ["test"] * 10
# By the key that the refusal names: the file, what to set, and the rows then read.
NEEDS_A_KEY = {
    "encoding": (delimited([HEADER, *RUSSIAN]).encode("cp1251"), ["encoding=cp1251"], RUSSIAN),
    "quotes": ("".join(f"{a},{b}\n" for a, b in [HEADER, *STRAY]), ["quotes=false"], STRAY),
    "separator": (delimited([HEADER, *ROWS], delimiter="~"), ["separator=~"], ROWS),
    "drop_labels": ([HEADER, *ROWS, ["Who knows", "?"]], ['drop_labels=["?"]'], ROWS),
    "merge_labels": (
        [HEADER, *ROWS, ["So nice", "so good"]],
        ['merge_labels={ good = ["so good"] }'],
        [*ROWS, ["So nice", "good"]],
    ),
    "split_names": (
        [[*HEADER, "part"], *map(lambda row, part: [*row, part], ROWS, PARTS), ["A b", "bad", "x"]],
        ["split_names.train=train", "split_names.test=test"],
        ROWS,
    ),
}


def rows_of(starter):
    return labelled(load_dataset(load_suite(starter.suite).study.data))


@pytest.mark.parametrize("key", NEEDS_A_KEY)
def test_the_key_that_a_refusal_names_can_be_given(tmp_path, key):
    content, settings, rows = NEEDS_A_KEY[key]
    data, out = save(tmp_path / "a.csv", content), tmp_path / "a.toml"
    with pytest.raises(bench.InputError, match=rf"data\.{key}.*--set data\.KEY=VALUE"):
        bench.init(data, out=out)
    assert rows_of(bench.init(data, out=out, set=[f"data.{one}" for one in settings])) == rows


def test_a_sheet_can_be_chosen(tmp_path):
    data = save_workbook(
        tmp_path / "a.xlsx", **{"2023": [HEADER, *ROWS], "2024": [HEADER, *ROWS[:30]]}
    )
    with pytest.raises(bench.InputError, match=r"data\.sheet.*--set"):
        bench.init(data, out=tmp_path / "a.toml")
    assert rows_of(bench.init(data, out=tmp_path / "a.toml", set=["data.sheet=2024"])) == ROWS[:30]


def test_typed_columns_choose_the_sheet(tmp_path):
    data = save_workbook(tmp_path / "a.xlsx", log=[["a", "b"], *ROWS * 2], data=[HEADER, *ROWS])
    assert rows_of(bench.init(data, out=tmp_path / "a.toml", text="text", label="label")) == ROWS


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("epochs=1", "only the keys of"),
        ("data.text=a", "give this as --text"),
        ("data.encodng=cp1251", "Did you mean 'encoding'"),
        ("data.quotes=perhaps", "quotes = 'perhaps'"),
    ],
)
def test_a_bad_setting_writes_nothing(tmp_path, setting, message):
    with pytest.raises(bench.InputError, match=message):
        bench.init(
            save(tmp_path / "a.csv", [HEADER, *ROWS]), out=tmp_path / "a.toml", set=[setting]
        )
    assert not (tmp_path / "a.toml").exists()


def test_the_commands_from_a_refusal_to_a_score(tmp_path):
    save(tmp_path / "shop.csv", NEEDS_A_KEY["encoding"][0])
    refused = command("init", "shop.csv", cwd=tmp_path)
    assert refused.returncode == 2
    assert 'data.encoding = "cp1251"' in refused.stderr
    started = command("init", "shop.csv", "--set", "data.encoding=cp1251", cwd=tmp_path)
    assert "Очень хороший товар" in started.stdout
    ran = command("run", "shop.toml", "--only", "svm", "--set", "seeds=[1]", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    summary = pd.read_csv(tmp_path / "runs/shop/report/summary.csv", index_col="config")
    assert summary.loc["svm", "seeds_ok"] == 1
