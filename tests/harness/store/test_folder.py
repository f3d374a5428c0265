import json
import shutil

import numpy as np
import pytest
from transformers import pipeline

import bench
from harness.store.folder import RunFolder, written_whole
from tests.commands import trials_of
from tests.sample import ROOT


@pytest.fixture
def version_1(tmp_path):
    """Written by the first release. Never write it anew: every later one must open it."""
    return RunFolder(
        shutil.copytree(ROOT / "tests" / "fixtures" / "run_version_1", tmp_path / "run")
    )


def test_a_version_1_run_opens_whole(version_1, tmp_path):
    summary = bench.report(version_1.path).summary.set_index("config")
    assert summary["seeds_ok"].to_dict() == {"full": 2, "svm": 2, "broken": 0}
    assert summary.loc["broken", "seeds_failed"] == 2
    for name in ("full", "svm"):
        files = (version_1.trial_dir(t.key) / "trial.json" for t in trials_of(version_1.path)[name])
        written = [json.loads(file.read_text()) for file in files]
        assert summary.loc[name, "score"] == pytest.approx(
            np.mean([trial["test_scores"]["macro_f1"] for trial in written])
        )
        assert summary.loc[name, "fit_s"] == pytest.approx(
            np.mean([trial["times"]["fit_s"] for trial in written])
        )
    bench.baseline(version_1.path, tmp_path / "baseline.json", only=["full", "svm"])
    assert bench.gate(version_1.path, tmp_path / "baseline.json")


def test_version_1_models_give_their_stored_predictions(version_1):
    run = version_1.run()
    full, svm, _ = run.configs
    texts = version_1.examples(run.data)["text"].tolist()
    answers = pipeline("text-classification", str(version_1.model_dir(full.model)))(texts)
    assert [a["label"] for a in answers] == version_1.predictions(full.model)["predicted"].tolist()
    for config in (full, svm):
        labels = bench.predict(version_1.path, config.name, texts)["predicted"]
        assert labels.tolist() == version_1.predictions(config.model)["predicted"].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "Upgrade finetune-bench"), ({"data": "../../elsewhere"}, "damaged")],
)
def test_a_newer_or_escaping_run_is_refused(version_1, change, message):
    version_1.run_file.write_text(json.dumps(json.loads(version_1.run_file.read_text()) | change))
    with pytest.raises(bench.InputError, match=message):
        version_1.run()


def test_a_link_that_leaves_the_run_is_refused(version_1, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    version_1.report_dir.symlink_to(elsewhere)
    with pytest.raises(bench.InputError, match="leaves the run folder"):
        bench.report(version_1.path)
    assert not list(elsewhere.iterdir())


def test_a_write_that_breaks_off_leaves_the_old_file(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), written_whole(file) as draft:
        draft.write_text("ha")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]
