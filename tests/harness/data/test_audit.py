from harness.data.audit import audit
from tests.harness.data.samples import load, save

FILE = """text,label,split
Hello there @ann,a,train
hello  THERE @bo,b,train
One two three four five,a,train
Only here,a,validation
hello there @cy,a,validation
only here,a,test
one two three four five,a,test
New,b,test
NEW,b,test
"""


def test_audit_of_given_splits(tmp_path):
    found = audit(load(save(tmp_path / "a.csv", FILE)))
    train, validation, test = found.splits.values()
    assert (train.rows, validation.rows, test.rows) == (3, 2, 4)
    assert (train.duplicates, validation.duplicates, test.duplicates) == (1, 0, 1)
    assert (train.also_in_train, validation.also_in_train, test.also_in_train) == (None, 1, 1)
    assert validation.class_counts == {"a": 2, "b": 0}
    assert list(validation.lengths) == ["a"]
    assert train.lengths["a"].model_dump() == {"mean": 4, "median": 4, "p95": 4.9, "longest": 5}
    assert found.conflicting_texts == 1
    assert "Test rows whose text is also in validation: 1." in found.notes
