"""A saved model gives its trial's predictions, and its folder is only ever read as data."""

import json
import shutil
import sys
from types import SimpleNamespace

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from harness.data.examples import Examples
from harness.engines.packed.forward import PackedModel
from harness.errors import InputError
from tests.harness.engines.rig import LABELS, MEAN, Rig


@pytest.fixture(scope="module")
def save(tiny_model, tmp_path_factory):
    def train_and_save(*arguments, **settings):
        scratch = tmp_path_factory.mktemp("saved")
        trial = Rig(tiny_model, scratch, *arguments, epochs=1, lr=1e-2, **settings)
        fitted = trial.fit()
        scores = fitted.predict(trial.rows).scores
        fitted.save(scratch / "model")
        return SimpleNamespace(
            settings=trial.settings, rows=trial.rows, scores=scores, folder=scratch / "model"
        )

    return train_and_save


@pytest.fixture(scope="module")
def originals(save):
    return {method: save(method=method) for method in ("full", "lora")}


@pytest.fixture
def saved(request, originals, tmp_path):
    original = originals[getattr(request, "param", "lora")]
    folder = shutil.copytree(original.folder, tmp_path / "copy")
    return SimpleNamespace(**vars(original) | {"folder": folder})


both_methods = pytest.mark.parametrize("saved", ["full", "lora"], indirect=True)


def load(saved, labels=LABELS, **changed):
    return saved.settings.model_copy(update=changed).load(saved.folder, labels, "cpu")


def assert_gives_its_scores(saved):
    assert_close(load(saved).predict(saved.rows).scores, saved.scores, atol=1e-5, rtol=0)


def edit(file, **values):
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "full", "pairs": True, "clean": "tweet", "max_length": 12},
        {"method": "full", "family": "distilbert", "head": "dense", "precision": "bf16"},
        {"method": "full", "family": "roberta", "engine": "stock", "precision": "bf16"},
        {"method": "lora", "family": "roberta", "head": "dense", "targets": "attention"},
        {"method": "lora", "family": "distilbert", "rslora": True, "precision": "bf16"},
        {"method": "lora", "family": "modernbert", "config": MEAN, "targets": "all_linear"},
        {"method": "lora", "engine": "stock", "dora": True},
        {"method": "head_only", "precision": "bf16"},
        {"method": "head_only", "engine": "stock", "head": "dense"},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_every_variant_gives_its_predictions(save, settings):
    assert_gives_its_scores(save(**settings))


@pytest.mark.parametrize("settings", [{"method": "lora"}, {"head": "dense", "pairs": True}])
def test_a_decoder_gives_its_predictions(save, decoder, settings):
    assert_gives_its_scores(save("stock", folder=decoder, **settings))


def test_a_pooler_that_started_at_random_is_loaded_with_the_adapter(save, tiny_model, tmp_path):
    shutil.copytree(tiny_model(), tmp_path, dirs_exist_ok=True)
    AutoModel.from_pretrained(tiny_model(), add_pooling_layer=False).save_pretrained(tmp_path)
    assert_gives_its_scores(save(method="lora", folder=tmp_path))


def test_an_adapter_on_pickled_weights_loads_without_them(save, tiny_model, tmp_path):
    shutil.copytree(tiny_model(), tmp_path, dirs_exist_ok=True)
    torch.save(load_file(tmp_path / "model.safetensors"), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    saved = save(method="lora", folder=tmp_path)
    (tmp_path / "pytorch_model.bin").unlink()
    assert_gives_its_scores(saved)


@both_methods
def test_it_predicts_packed_and_takes_no_rows_and_another_devices_precision(saved):
    assert isinstance(load(saved).logits.__self__, PackedModel)
    assert load(saved).predict(Examples.unlabelled([])).scores.shape == (0, 3)
    scores = load(saved, precision="fp16").predict(saved.rows).scores
    assert_close(scores, saved.scores, atol=0.05, rtol=0)


def plain_scores(saved, logits_of):
    tokenizer = AutoTokenizer.from_pretrained(saved.folder)
    batch = tokenizer(saved.rows.texts, padding=True, truncation=True, return_tensors="pt")
    return logits_of(batch).softmax(1).detach().numpy()


@pytest.mark.parametrize("method", ["head_only", "lora"])
def test_the_libraries_alone_load_a_models_own_head(save, method):
    saved = save("stock", method=method, **{"dora": True} if method == "lora" else {})
    if method == "lora":
        config = AutoConfig.from_pretrained(saved.folder)
        base = AutoModelForSequenceClassification.from_pretrained(
            saved.settings.model, config=config
        )
        model = PeftModel.from_pretrained(base, saved.folder)
    else:
        model = AutoModelForSequenceClassification.from_pretrained(saved.folder)
    assert_close(plain_scores(saved, lambda batch: model(**batch).logits), saved.scores)


@pytest.mark.filterwarnings("ignore:Found unexpected adapter keys")
@pytest.mark.parametrize("method", ["full", "lora"])
def test_the_dense_head_loads_as_the_manual_says(save, method):
    saved = save(method=method, head="dense")
    if method == "lora":
        body = AutoModel.from_pretrained(saved.settings.model)
        prefix = {r"^bert\.": ""}
        body = PeftModel.from_pretrained(body, saved.folder, key_mapping=prefix).base_model.model
        weights = load_file(saved.folder / "adapter_model.safetensors")
    else:
        body = AutoModel.from_pretrained(saved.folder)
        weights = load_file(saved.folder / "model.safetensors")
    own = {k.split("classifier.")[1]: v for k, v in weights.items() if "classifier." in k}
    head = nn.Sequential(
        *(nn.Linear(body.config.hidden_size, 768), nn.ReLU(), nn.Dropout()),
        *(nn.Linear(768, 512), nn.ReLU(), nn.Dropout()),
        nn.Linear(512, len(own["6.bias"])),
    ).eval()
    head.load_state_dict(own)
    scores = plain_scores(saved, lambda batch: head(body(**batch).last_hidden_state[:, 0]))
    assert_close(scores, saved.scores)


@both_methods
def test_nothing_that_the_folder_names_is_imported_or_fetched(saved, monkeypatch):
    (saved.folder / "planted.py").write_text("class Thing: ...")
    monkeypatch.syspath_prepend(saved.folder)
    for name in ("modeling_utils.lazy_import_flash_attention", "modeling_utils.kernelize"):
        monkeypatch.setattr(f"transformers.{name}", lambda *_, n=name, **__: pytest.fail(n))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("unpickled"))
    auto = ["AutoConfig", "AutoModel", "AutoModelForSequenceClassification"]
    edit(
        saved.folder / "config.json",
        auto_map=dict.fromkeys(auto, "planted.Thing"),
        attn_implementation="planted/kernel",
        _attn_implementation_internal="planted/kernel",
        experts_implementation="planted/kernel",
        fusion_config={"planted": True},
        transformers_weights="adapter_model.bin",
    )
    edit(saved.folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["planted.Thing"] * 2})
    adapter = saved.folder / "adapter_config.json"
    adapter.exists() or adapter.write_text("{}")
    edit(
        adapter,
        base_model_name_or_path=str(saved.folder / "elsewhere"),
        auto_mapping={"parent_library": "planted", "base_model_class": "Thing"},
        megatron_config={"any": 1},
        megatron_core="planted",
    )
    torch.save({}, saved.folder / "adapter_model.bin")
    assert_gives_its_scores(saved)
    assert not [name for name in sys.modules if "planted" in name]


@pytest.mark.parametrize(
    ("file", "values", "message"),
    [
        ("tokenizer_config.json", {"tokenizer_class": "BertModel"}, "that is none"),
        ("config.json", {"tokenizer_class": "BertModel"}, "that is none"),
        ("config.json", {"model_type": "yoso"}, "code from elsewhere"),
        ("config.json", {"model_type": "planted"}, "code from elsewhere"),
        ("config.json", {"quantization_config": {"quant_method": "mxfp4"}}, "is quantised"),
        ("adapter_config.json", {"revision": "../.."}, "names no commit"),
    ],
)
def test_a_folder_that_needs_code_is_refused(saved, file, values, message):
    edit(saved.folder / file, **values)
    with pytest.raises(InputError, match=message):
        load(saved)


@both_methods
def test_pickled_weights_are_not_read(saved, monkeypatch):
    [file] = saved.folder.glob("*.safetensors")
    name = "pytorch_model.bin" if file.stem == "model" else "adapter_model.bin"
    torch.save(load_file(file), saved.folder / name)
    file.unlink()
    with pytest.raises(InputError, match=file.name):
        load(saved)


@both_methods
@pytest.mark.parametrize("lost", ["classifier", "query"])
def test_a_lost_tensor_is_not_left_at_random(saved, lost):
    [file] = saved.folder.glob("*.safetensors")
    save_file({name: w.clone() for name, w in load_file(file).items() if lost not in name}, file)
    with pytest.raises(InputError, match="not fit"):
        load(saved)


@both_methods
def test_each_damaged_or_missing_file_gives_a_message(saved):
    for file in list(saved.folder.iterdir()):
        content = file.read_bytes()
        for damage in (lambda f, c=content: f.write_bytes(c[: len(c) // 2]), lambda f: f.unlink()):
            damage(file)
            with pytest.raises(InputError):
                load(saved)
        file.write_bytes(content)
    with pytest.raises(InputError, match="other labels"):
        load(saved, LABELS[::-1])


def test_an_adapter_refuses_a_base_that_is_gone_or_has_changed(saved, tmp_path):
    moved = shutil.copytree(saved.settings.model, tmp_path / "moved")
    (moved / "README.md").write_text("A note changes no weight.")
    assert_close(load(saved, model=str(moved)).predict(saved.rows).scores, saved.scores)
    weights = load_file(moved / "model.safetensors")
    save_file({name: w * 2 for name, w in weights.items()}, moved / "model.safetensors")
    for base in (moved, tmp_path / "gone"):
        with pytest.raises(InputError, match="gone or has other weights"):
            load(saved, model=str(base))


def test_an_adapter_finds_its_base_in_the_hubs_cache_at_its_commit(saved, tmp_path, monkeypatch):
    commit = "a" * 40
    shutil.copytree(saved.settings.model, tmp_path / "models--some--base" / "snapshots" / commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    edit(saved.folder / "adapter_config.json", revision=commit)
    assert_close(load(saved, model="some/base").predict(saved.rows).scores, saved.scores)
    edit(saved.folder / "adapter_config.json", revision="b" * 40)
    with pytest.raises(InputError, match="the base model 'some/base'"):
        load(saved, model="some/base")
