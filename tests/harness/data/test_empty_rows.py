import pytest

from harness.data.files import read_file
from harness.suite.schema import DataSpec
from tests.harness.data.samples import save, save_workbook

FILES = {
    "one_column.csv": 'Title\n\ntext\nA\n\ntext\nB\n""\n\n\n',
    "two_columns.csv": "text,id\nA,1\n,\nB,2\n,\n",
    "lines.jsonl": '{"text": "A"}\n\n{"text": ""}\n{"text": "B"}\n{}\n',
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_knows_where_its_empty_rows_were(name, tmp_path):
    [table] = read_file(save(tmp_path / name, FILES[name]), DataSpec(source=""), ["text"]).values()
    assert table.column("text").tolist() == ["A", "B"]
    assert table.kept.tolist() == [True, False, True, False]


def test_so_does_a_sheet(tmp_path):
    path = save_workbook(tmp_path / "book.xlsx", one=[[], ["text"], ["A"], [], ["B"]])
    [table] = read_file(path, DataSpec(source=""), ["text"]).values()
    assert table.kept.tolist() == [True, False, True]
