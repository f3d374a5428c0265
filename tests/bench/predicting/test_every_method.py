from unittest.mock import patch

import numpy as np

import bench
from harness.methods import METHODS
from harness.store.folder import RunFolder
from tests.harness.methods.prompted import save_language_model
from tests.sample import SAMPLE


def test_every_saved_model_gives_its_stored_predictions(tiny_model, tmp_path):
    (tmp_path / "writer").mkdir()
    writer = save_language_model(tmp_path / "writer", "llama")
    own = {"zero_shot": f", model = '{writer}'", "tfidf_logreg": ", tune.ngrams = [1, 2]"}
    names = [name for name, method in METHODS.items() if method.trains]
    configs = [f"{{name = '{name}', method = '{name}'{own.get(name, '')}}}" for name in names]
    (suite := tmp_path / "suite.toml").write_text(
        "seeds = [1]\n"
        f"data = {{source = '{SAMPLE}', max_train = 96, max_validation = 12, max_test = 30}}\n"
        f"defaults = {{model = '{tiny_model()}', clean = 'bag_of_words', max_length = 8, "
        "epochs = 2, lr = 1e-2, precision = 'fp32'}\n"
        f"config = [{', '.join(configs)}]\n"
    )
    with patch("bench.commands.run.build_report"):
        result = bench.run(suite, out=tmp_path / "run", device="cpu", threads=1, progress=False)
    assert not result.failed
    folder = RunFolder(result.path)
    run = folder.run()
    assert [config.name for config in run.configs] == names
    for config in run.configs:
        stored = folder.predictions(config.model)
        rows = bench.predict(folder.path, config.name, folder.examples(run.data), device="cpu")
        assert rows[["id", "predicted"]].equals(stored[["id", "predicted"]]), config.name
        scores, expected = (table.filter(like="score_") for table in (rows, stored))
        assert list(scores) == list(expected)
        np.testing.assert_allclose(scores, expected, atol=1e-5, err_msg=config.name)
