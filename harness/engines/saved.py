"""Save a fine-tuned model, and load it to predict."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from peft import PeftModel, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save_file
from torch.nn.attention import sdpa_kernel

from harness.data.examples import Examples
from harness.engines.folder import (
    as_input_error,
    check_vocabulary,
    read_config,
    read_weights,
    weight_files,
)
from harness.engines.model import build_model, load_tokenizer, unwrap
from harness.engines.packed.attention import KERNELS
from harness.engines.packed.families import NotCovered
from harness.engines.packed.forward import PackedModel
from harness.engines.stock import collator, prediction_rows
from harness.engines.tokens import Tokens, tokenize
from harness.errors import InputError
from harness.measure.device import DTYPES, resolve_precision
from harness.methods.base import Prediction
from harness.methods.transformer import FineTuning, Lora
from harness.store.folder import digest, file_digest

REMEDY = "Copy the run folder again, or train this config again."
CHECKED_TEXTS = ["A short text.", "This one is longer than a sliding window. " * 12]


def save_model(
    model: Any, tokenizer: Any, folder: Path, base: Path, name: str, revision: str | None
) -> None:
    """`base` holds the pretrained model. An adapter's user finds it by `name` and `revision`."""
    if isinstance(model, PeftModel):
        adapter, config = model.peft_config["default"], unwrap(model).config
        adapter.base_model_name_or_path, adapter.revision = name, revision
        model.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # peft's empty model card
        if not weight_files(base):
            _convert_pickled(base, folder / "base")
        elif revision is None:
            config.base_weights_digest = _weights_digest(base)
        config.save_pretrained(folder)
    else:
        model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _convert_pickled(base: Path, folder: Path) -> None:
    """Loading reads no pickle, so an adapter on such a model carries a copy of it."""
    weights = {
        name: tensor.clone(memory_format=torch.contiguous_format)  # tied ones share their memory
        for file in base.glob("pytorch_model*.bin")
        for name, tensor in torch.load(file, "cpu", weights_only=True).items()
    }
    folder.mkdir()
    save_file(weights, folder / "model.safetensors")


def probabilities(logits: np.ndarray) -> Prediction:
    return Prediction.of(torch.from_numpy(logits).float().softmax(1).numpy())


@dataclass(frozen=True)
class Loaded:
    settings: FineTuning
    tokenizer: Any
    classes: int
    logits: Callable[[Tokens], np.ndarray]

    def predict(self, examples: Examples) -> Prediction:
        if not len(examples):
            return Prediction.of(np.zeros((0, self.classes), np.float32))
        return probabilities(self.logits(tokenize(self.tokenizer, examples, self.settings)))


def load(settings: FineTuning, folder: Path, labels: list[str], device: str) -> Loaded:
    for name in ("config.json", "tokenizer_config.json"):  # the libraries would guess without them
        if not (folder / name).is_file():
            raise InputError(f"{folder} has no {name}. {REMEDY}")
    with as_input_error(f"the model in {folder}", REMEDY):
        config, tokenizer = read_config(folder), load_tokenizer(folder)
        check_vocabulary(tokenizer, folder)
        if [config.id2label[index] for index in range(config.num_labels)] != labels:
            raise InputError(f"The model in {folder} has other labels than its run. {REMEDY}")
        if isinstance(settings, Lora):
            model = _load_adapted(settings, folder, config)
        else:
            model = _load_whole(settings, folder, config)
    model.eval().requires_grad_(False)
    return Loaded(settings, tokenizer, len(labels), _forward(model, tokenizer, settings, device))


def _load_whole(settings: FineTuning, folder: Path, config: Any) -> Any:
    weights = read_weights(folder)
    if settings.head == "own":
        return build_model(weights, settings, config, trained=True)
    model = build_model(weights, settings, config)
    prefix = "classifier."
    model.classifier.load_state_dict(
        {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}
    )
    return model


def _load_adapted(settings: Lora, folder: Path, config: Any) -> Any:
    """The adapters are built from the settings: peft would import what its own file names."""
    model = build_model(read_weights(_base_folder(settings, folder, config)), settings, config)
    weights = load_file(folder / "adapter_model.safetensors")
    if weights.keys() != get_peft_model_state_dict(model, save_embedding_layers=False).keys():
        raise InputError(f"The adapter in {folder} does not fit its config's settings. {REMEDY}")
    set_peft_model_state_dict(model, weights)
    return model


def _base_folder(settings: Lora, folder: Path, config: Any) -> Path:
    if (folder / "base").is_dir():
        return folder / "base"
    revision = json.loads((folder / "adapter_config.json").read_bytes())["revision"]
    if revision is None:
        base = Path(settings.model)
        if not base.is_dir() or _weights_digest(base) != config.base_weights_digest:
            raise InputError(
                f"The adapter in {folder} was trained on the model in {base}, which is gone or "
                "has other weights now. Put that model back, or train this config again."
            )
        return base
    if not re.fullmatch("[0-9a-f]{40}", revision):
        raise InputError(f"The adapter in {folder} names no commit of its base model. {REMEDY}")
    fetch = partial(
        snapshot_download, settings.model, revision=revision, allow_patterns="model*.safetensors"
    )
    with suppress(OSError):  # the cache first, so that a model that trained here needs no network
        if weight_files(cached := Path(fetch(local_files_only=True))):
            return cached
    with as_input_error(
        f"the base model '{settings.model}'", "Check that the hub can be reached, and try again."
    ):
        return Path(fetch())


def _weights_digest(folder: Path) -> str:
    return digest([file_digest(file) for file in weight_files(folder)])


def _forward(
    model: Any, tokenizer: Any, settings: FineTuning, device: str
) -> Callable[[Tokens], np.ndarray]:
    try:
        precision = resolve_precision(settings.precision, device)
    except InputError:  # it was trained on another device
        precision = resolve_precision("auto", device)
    # Not accelerate's, which holds one precision for a whole process.
    autocast = partial(torch.autocast, device, DTYPES[precision], enabled=precision != "fp32")
    # Below fp32 the engines round differently, which would change a few stored predictions.
    if (settings.engine == "packed" and not settings.recomputes_layers) or precision == "fp32":
        with suppress(NotCovered):
            packed = PackedModel(model, tokenizer, torch.device(device), precision, autocast)
            checked = tokenize(tokenizer, Examples.unlabelled(CHECKED_TEXTS), settings)
            packed.check_forward(checked, np.arange(len(checked)))
            return packed.logits
    model.to(device)
    collate, size = collator(tokenizer, settings), prediction_rows(settings, device)

    @torch.no_grad()
    def library_logits(tokens: Tokens) -> np.ndarray:
        """In the batches that `stock` predicts in."""
        parts = []
        for rows in np.split(np.arange(len(tokens)), range(size, len(tokens), size)):
            with autocast(), sdpa_kernel(KERNELS):
                parts.append(model(**collate([tokens[row] for row in rows]).to(device)).logits)
        return torch.cat(parts).float().cpu().numpy()

    return library_logits
