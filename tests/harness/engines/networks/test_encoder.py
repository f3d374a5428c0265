"""The frozen encoder: its pooling, its cost and its saved copy."""

import json
import shutil
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from huggingface_hub.errors import LocalEntryNotFoundError
from numpy.testing import assert_allclose
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

from harness.engines.find import Found
from harness.engines.networks.pooling import fetcher
from harness.errors import InputError
from tests.harness.engines.networks.trials import LABELS, posts

ROWS = posts(0, 6)
WEIGHTS = torch.linspace(-1, 1, 4 * 32).view(4, 32)


@pytest.fixture
def encoder(tiny_model, tmp_path):
    """Gives a sentence-transformers folder with these modules after its transformer."""

    def make(prompts=None, **modules):
        folder = shutil.copytree(tiny_model(), tmp_path / "model", dirs_exist_ok=True)
        listed = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
        for name, config in modules.items():
            listed.append({"path": name, "type": f"sentence_transformers.models.{name}"})
            if config is not None:
                (folder / name).mkdir(exist_ok=True)
                (folder / name / "config.json").write_text(json.dumps(config))
        if "Dense" in modules:
            save_file({"linear.weight": WEIGHTS}, folder / "Dense" / "model.safetensors")
        (folder / "modules.json").write_text(json.dumps(listed))
        (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts or {}))
        return str(folder)

    return make


def states_of(folder, text):
    with torch.no_grad():
        tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
        return AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0]


def assert_vectors(fitted, pool, prefix=""):
    expected = [pool(states_of(fitted.settings.model, prefix + text)) for text in ROWS.texts[:2]]
    for model in (fitted.model, fitted.reloaded()):
        assert_close(model.encoder.embed(ROWS)[0][:2], torch.stack(expected))


def weighted_mean(states):
    places = torch.arange(1.0, len(states) + 1)
    return places @ states / places.sum()


DENSE = {"in_features": 32, "out_features": 4, "bias": False, "activation_function": "nn.Tanh"}
MODULES = {
    "as BGE": (
        {"Pooling": {"pooling_mode_cls_token": True}, "Normalize": None},
        lambda states: F.normalize(states[0], dim=0),
    ),
    "as MiniLM": (
        {
            "Pooling": {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True},
            "Normalize": None,
        },
        lambda states: F.normalize(states.mean(0), dim=0),
    ),
    "several modes": (
        {"Pooling": {"pooling_mode": ["lasttoken", "max", "weightedmean", "mean_sqrt_len_tokens"]}},
        lambda s: torch.cat([s[-1], s.amax(0), weighted_mean(s), s.sum(0) / len(s) ** 0.5]),
    ),
    "a dense layer": (
        {"Pooling": {"pooling_mode": "cls"}, "Dense": DENSE},
        lambda states: (WEIGHTS @ states[0]).tanh(),
    ),
}


@pytest.mark.parametrize("case", MODULES)
def test_the_models_own_modules_make_the_vector(trial, encoder, case):
    modules, pool = MODULES[case]
    assert_vectors(trial("embedding-linear", ROWS, model=encoder(**modules), epochs=1).fit(), pool)


@pytest.mark.parametrize("family", ["bert", "distilbert", "llama"])
def test_a_plain_transformer_gives_its_mean(trial, tiny_model, family):
    fitted = trial("embedding-linear", ROWS, model=str(tiny_model(family)), epochs=1).fit()
    assert_vectors(fitted, lambda states: states.mean(0))


@pytest.mark.parametrize(("prefix", "used"), [(None, "the "), ("a ", "a "), ("", "")])
def test_a_prefix_replaces_the_default_prompt(trial, encoder, prefix, used):
    model = encoder({"default_prompt_name": "q", "prompts": {"q": "the "}}, Pooling={})
    fitted = trial("embedding-linear", ROWS, model=model, prefix=prefix, epochs=1).fit()
    assert_vectors(fitted, lambda states: states.mean(0), used)


def test_an_unknown_module_is_refused_unless_pooling_is_set(trial, encoder):
    model = encoder(Pooling={}, Router=None)
    with pytest.raises(InputError, match=r"Router.*Set pooling"):
        trial("embedding-linear", ROWS, model=model)
    fitted = trial("embedding-linear", ROWS, model=model, pooling="cls", epochs=1).fit()
    assert_vectors(fitted, lambda states: states[0])


def test_pooling_is_never_guessed_for_a_cached_model_without_a_network(tmp_path):
    fetch = fetcher("nobody/nothing", Found(tmp_path, "0" * 40, str(tmp_path)))
    with pytest.raises(InputError, match="how it pools"):
        fetch("modules.json")


def test_a_file_is_absent_only_if_the_hub_says_so(tmp_path, monkeypatch):
    cause = OSError()

    def download(*_, **__):
        raise LocalEntryNotFoundError("cannot locate the file") from cause

    monkeypatch.setattr("harness.engines.networks.pooling.hf_hub_download", download)
    fetch = fetcher("nobody/nothing", Found(tmp_path, "0" * 40, "nobody/nothing"))
    with pytest.raises(LocalEntryNotFoundError):
        fetch("modules.json")
    cause.response = SimpleNamespace(status_code=404)
    assert fetch("modules.json") is None


def test_a_saved_encoder_that_lost_its_pooling_is_refused(trial, encoder):
    fitted = trial("embedding-linear", ROWS, model=encoder(**MODULES["as BGE"][0]), epochs=1).fit()
    folder = fitted.save()
    (folder / "encoder" / "modules.json").unlink()
    with pytest.raises(InputError, match=r"damaged.*No such file"):
        fitted.settings.load(folder, LABELS, "cpu")


def test_the_pooling_enters_the_key(trial, encoder):
    def key(mode):
        model = encoder(Pooling={"pooling_mode": mode})
        return trial("embedding-linear", ROWS, model=model).context.inspection.inputs

    assert key("cls") == key("cls") != key("mean")


def test_a_trial_that_reuses_the_vectors_is_charged_their_time(trial):
    def fit(kind, **settings):
        return trial(kind, ROWS, posts(6, 9), epochs=1, **settings).fit().context

    first, second = fit("embedding-linear"), fit("embedding-cnn", seed=8)
    embedding = [w.end - w.start for w in first.clock.windows if w.phase == "prepare"][:2]
    assert first.clock.carried == {}
    assert second.clock.carried == {"prepare": pytest.approx(sum(embedding))}
    assert second.details.truncated_share == first.details.truncated_share
    for other in ({"max_length": 8}, {"clean": "lower"}, {"pooling": "cls"}, {"prefix": "a "}):
        assert fit("embedding-linear", **other).clock.carried == {}


def test_only_the_head_counts_as_trainable(trial, tiny_model):
    counts = trial("embedding-linear", ROWS, epochs=1).fit().context.details.parameters
    assert counts.trainable == counts.head == 32 * 3 + 3
    assert counts.total == counts.head + AutoModel.from_pretrained(tiny_model()).num_parameters()


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_saved_folder_needs_no_other(trial, encoder, precision):
    model = encoder(**MODULES["a dense layer"][0])
    fitted = trial("embedding-cnn", ROWS, model=model, precision=precision, epochs=1).fit()
    folder = fitted.save()
    shutil.rmtree(model)
    loaded = fitted.settings.load(folder, LABELS, "cpu")
    assert fitted.context.details.precision == precision
    assert_allclose(loaded.predict(ROWS).scores, fitted.context.best_validation.scores, atol=1e-6)


def test_a_saved_encoder_is_never_unpickled(trial):
    fitted = trial("embedding-linear", ROWS, epochs=1).fit()
    file = fitted.save() / "encoder" / "model.safetensors"
    torch.save(load_file(file), file.with_name("pytorch_model.bin"))
    file.unlink()
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        fitted.settings.load(file.parents[1], LABELS, "cpu")


def test_a_module_outside_the_folder_is_refused(trial, encoder):
    model = encoder(**{"../Pooling": None})
    with pytest.raises(InputError, match="outside its folder"):
        trial("embedding-linear", ROWS, model=model)


def test_a_length_beyond_the_encoders_is_refused(trial):
    with pytest.raises(InputError, match="max_length is 9999"):
        trial("embedding-linear", ROWS, max_length=9999)
