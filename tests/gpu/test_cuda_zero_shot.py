import pytest

from harness.data.examples import Examples
from tests.harness.methods.prompted import FAMILIES, TEXTS, prompted, save_language_model

pytestmark = pytest.mark.gpu
LABELS = ["bad", "good", "good too"]


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-3), ("fp16", 0.03), ("auto", 0.15)])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_gpu_gives_the_scores_of_a_cpu(family, precision, error, tmp_path):
    model, rows = save_language_model(tmp_path / "model", family), Examples.unlabelled(TEXTS)
    expected = prompted(model, LABELS, tmp_path).predict(rows).scores
    classifier = prompted(model, LABELS, tmp_path, device="cuda", precision=precision)
    classifier.save(tmp_path)
    for each in classifier, classifier.settings.load(tmp_path, LABELS, "cuda"):
        assert each.model.device.type == "cuda"
        assert each.predict(rows).scores == pytest.approx(expected, abs=error)
