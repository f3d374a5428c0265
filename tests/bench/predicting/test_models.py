import json
import shutil

import numpy as np
import pytest

import bench
from harness.methods import METHODS
from harness.predicting import saved
from harness.store.folder import RunFolder
from tests.commands import trials_of
from tests.sample import POSTS, ROOT

VERSION_1 = ROOT / "tests" / "fixtures" / "run_version_1"


def edit_trial(run, name, **changes):
    path = RunFolder(run).trial_dir(trials_of(run)[name][0].key) / "trial.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_config(run, name, **changes):
    record = json.loads((run / "run.json").read_text())
    next(config for config in record["configs"] if config["name"] == name).update(changes)
    (run / "run.json").write_text(json.dumps(record))


def model_of(run, name):
    return RunFolder(run).model_dir(trials_of(run)[name][0].key)


def test_a_long_input_is_predicted_in_parts(trained, monkeypatch):
    whole = bench.predict(trained, "svm", POSTS)
    monkeypatch.setattr(saved, "_ROWS_AT_ONCE", 300)
    assert bench.predict(trained, "svm", POSTS).equals(whole)


def test_each_reason_for_having_no_model_is_named(copied):
    def refused(run, name, message):
        with pytest.raises(bench.InputError, match=message):
            bench.predict(run, name, ["a"])

    refused(copied, "svn", "Did you mean 'svm'")
    refused(VERSION_1, "broken", "training failed.*NaN")
    (model_of(copied, "svm") / "weights.npz").write_text("cut short")
    refused(copied, "svm", "damaged")
    shutil.rmtree(copied / "models")
    refused(copied, "svm", "no longer in .*models")
    edit_config(copied, "svm", model=None, trials={"1": "0" * 16})
    refused(copied, "svm", "not been trained yet")
    edit_config(copied, "svm", method="predictions")
    refused(copied, "svm", "made elsewhere")


def test_a_plug_in_runs_only_from_the_file_that_the_user_names(trained, copied, monkeypatch):
    for place in (copied, model_of(copied, "long")):
        (place / "long.py").write_text(f"open({str(copied / 'ran')!r}, 'w')")
    monkeypatch.chdir(copied)
    monkeypatch.syspath_prepend(copied)
    with pytest.raises(bench.InputError, match=r"--plugin long\.py"):
        bench.predict(copied, "long", ["a"])
    own = trained.parent / "long.py"
    rows = bench.predict(copied, "long", ["a", "a" * 99], plugin=own)
    assert rows.columns[-1] == "predicted"
    assert rows["predicted"].tolist() == ["negative", "neutral"]
    for method in ("os:system", "../long:Long", "long:..Long", "long:np", "subprocess"):
        edit_trial(copied, "long", method=method)
        with pytest.raises(bench.InputError):
            bench.predict(copied, "long", ["a"], plugin=own)
    assert not (copied / "ran").exists()


def test_a_model_outside_the_folder_or_in_a_pickle_is_refused(copied, tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.savez(model_of(copied, "svm") / "weights.npz", weights=np.array([Marker()]))
    with pytest.raises(bench.InputError, match="damaged"):
        bench.predict(copied, "svm", ["a"])
    assert not (tmp_path / "ran").exists()
    model_of(copied, "bayes").rename(tmp_path / "elsewhere")
    edit_config(copied, "bayes", model="../../elsewhere")
    with pytest.raises(bench.InputError, match=r"run\.json"):
        bench.predict(copied, "bayes", ["a"])


def test_changed_code_is_refused_only_if_the_answers_change(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(METHODS["tfidf_svm"], "revision", 99)
    assert len(bench.predict(trained, "svm", ["a"])) == 1
    monkeypatch.setattr(METHODS["tfidf_svm"], "documents", lambda _, examples: examples.texts)
    with pytest.raises(bench.InputError, match=r"no longer gives.*revision \d+, now 99"):
        bench.predict(trained, "svm", ["a"])

    code, edited = (trained.parent / "long.py").read_text(), tmp_path / "long.py"
    edited.write_text(code + "# a comment")
    assert len(bench.predict(trained, "long", ["a"], plugin=edited)) == 1
    edited.write_text(code.replace("> 60", "< 60"))
    with pytest.raises(bench.InputError, match="the plug-in's code"):
        bench.predict(trained, "long", ["a"], plugin=edited)
