"""What a sentence-transformers folder says to do before and after its transformer."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor

from harness.engines.find import Found
from harness.errors import InputError

MODULES_FILE = "modules.json"
REMEDY = 'Set pooling, for example to "mean", to use its transformer alone'


def _weighted_mean(states: Tensor, weights: Tensor) -> Tensor:
    return (states * weights).sum(1) / weights.sum(1)


# From states of shape (texts, tokens, width) and a mask of shape (texts, tokens, 1).
MODES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: states.masked_fill(~mask, -torch.inf).amax(1),
    "mean": _weighted_mean,
    "mean_sqrt_len_tokens": lambda states, mask: _weighted_mean(states, mask) * mask.sum(1).sqrt(),
    "weightedmean": lambda states, mask: _weighted_mean(states, mask.cumsum(1) * mask),
    "lasttoken": lambda states, mask: states[torch.arange(len(states)), mask.sum((1, 2)) - 1],
}
# The flags that stand for the modes in older folders.
FLAGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
ACTIVATIONS = {name: getattr(torch.nn, name) for name in ("Identity", "Tanh", "ReLU", "GELU")}


class Pooling(torch.nn.Module):
    """From a text's token states to its vector. A plain transformer's is their mean."""

    def __init__(self, folder: Path, mode: str, fetch: Callable[[str], None] = lambda name: None):
        """`mode` replaces the model's own modules, unless it is "own". `fetch` downloads a file."""
        super().__init__()
        self._folder, self._fetch = folder, fetch
        self.files: list[str] = []
        self.modes, self.after = ["mean" if mode == "own" else mode], torch.nn.Sequential()
        self.prompt, self.lower_case, self.skips_prompt = "", False, False
        if mode == "own" and (modules := self._json(MODULES_FILE)):
            prompts = self._json("config_sentence_transformers.json") or {}
            if name := prompts.get("default_prompt_name"):
                self.prompt = prompts["prompts"][name]
            options = self._json("sentence_bert_config.json") or {}
            self.lower_case = options.get("do_lower_case", False)
            for module in modules:
                self._add(module["type"], module["path"])

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        pooled = [MODES[mode](states.float(), mask[..., None]) for mode in self.modes]
        return self.after(torch.cat(pooled, 1))

    def copy_to(self, folder: Path) -> None:
        for name in self.files:
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(self._folder / name, folder / name)

    def _add(self, kind: str, path: str) -> None:
        if path != Path(path).name or path == "..":
            raise ValueError(f"its module {path!r} lies outside its folder")
        name = kind.rpartition(".")[2] if kind.startswith("sentence_transformers.") else kind
        if name == "Pooling":
            config = self._config(path)
            flagged = [mode for mode, flag in FLAGS.items() if config.get(f"pooling_mode_{flag}")]
            modes = config.get("pooling_mode") or flagged or "mean"
            self.modes = [modes] if isinstance(modes, str) else modes
            self.skips_prompt = not config.get("include_prompt", True)
            if unknown := set(self.modes) - MODES.keys():
                raise unsupported(self._folder, f"the pooling {min(unknown)!r}")
        elif name == "Dense":
            self._add_dense(path)
        elif name == "Normalize":
            self.after.append(_Normalize())
        elif name != "Transformer" or path:
            raise unsupported(self._folder, f"the module {kind}")

    def _add_dense(self, path: str) -> None:
        config, file = self._config(path), self._file(f"{path}/model.safetensors")
        activation = ACTIVATIONS.get(config.get("activation_function", "Tanh").rpartition(".")[2])
        if not file or not activation or config.get("use_residual"):
            raise unsupported(
                self._folder, f"a module {path} that is no plain layer in safetensors"
            )
        sizes = config["in_features"], config["out_features"], config.get("bias", True)
        layer = torch.nn.Linear(*sizes, device="meta")
        weights = {key.removeprefix("linear."): w.float() for key, w in load_file(file).items()}
        layer.load_state_dict(weights, assign=True)
        self.after.extend([layer, activation()])

    def _config(self, path: str) -> dict[str, Any]:
        if (config := self._json(f"{path}/config.json")) is None:
            raise ValueError(f"it lacks {path}/config.json")
        return config

    def _json(self, name: str) -> Any:
        file = self._file(name)
        return file and json.loads(file.read_bytes())

    def _file(self, name: str) -> Path | None:
        self._fetch(name)
        if not (self._folder / name).is_file():
            return None
        self.files.append(name)
        return self._folder / name


class _Normalize(torch.nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors, dim=1)


def unsupported(folder: Path, what: str) -> InputError:
    return InputError(f"The encoder in {folder} has {what}, which is not supported. {REMEDY}.")


def fetcher(model: str, found: Found) -> Callable[[str], None]:
    """Downloads a file that transformers would not, if the model has it."""

    def fetch(name: str) -> None:
        if Path(model).is_dir() or try_to_load_from_cache(model, name, revision=found.revision):
            return  # the cache also knows which files the hub does not have
        if found.source != model:
            raise InputError(
                f"The hub cannot be reached, and the cached '{model}' does not show how it pools "
                f"({name} was never asked for). {REMEDY}, or run once with a network."
            )
        try:
            hf_hub_download(model, name, revision=found.revision)
        except EntryNotFoundError as error:
            # A mirror's 404 comes as the cause of the error that a lost connection also gives.
            response = getattr(error.__cause__ or error, "response", None)
            if getattr(response, "status_code", None) != 404:
                raise

    return fetch
