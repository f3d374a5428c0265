"""Read a model's folder as data. It may be a stranger's, and must not choose code to run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor
from transformers import CONFIG_MAPPING, PreTrainedConfig
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from harness.errors import InputError

# Settings of config.json that name code, kernels or other files. Those with a leading "_" do too.
NAMES_CODE = re.compile(
    r"_.*|.*_implementation.*|auto_map|custom_pipelines|transformers_weights"
    r"|(fusion|kernel|distributed)_config"
)
FETCH_KERNELS = ("mra", "rwkv", "yoso")  # as soon as they are built, where there is a GPU


def read_config(folder: str | Path) -> Any:
    values = _without_code(PreTrainedConfig.get_config_dict(folder)[0], folder)
    kind = values.get("model_type")
    if kind not in CONFIG_MAPPING or kind in FETCH_KERNELS:
        raise InputError(
            f"The config.json of {folder} gives the architecture {kind!r}, which transformers "
            "cannot run without code from elsewhere. Choose another model."
        )
    return CONFIG_MAPPING[kind].from_dict(values)


def weight_files(folder: Path) -> list[Path]:
    return [*folder.glob("model.safetensors")] or sorted(folder.glob("model-*.safetensors"))


def read_weights(folder: Path) -> dict[str, Tensor]:
    if not (files := weight_files(folder)):
        raise InputError(
            f"{folder} has no model.safetensors, and other formats are not read because they can "
            "hold code. Save the model with save_pretrained, which writes that file."
        )
    return {name: tensor for file in files for name, tensor in load_file(file).items()}


def from_weights(auto_class: Any, config: Any, weights: dict[str, Tensor], **options: Any) -> Any:
    """`from_pretrained` with no folder to follow to a pickle or an adapter, and no hub kernels."""
    return auto_class._model_mapping[type(config)].from_pretrained(
        None, config=config, state_dict=weights, use_kernels=False, **options
    )


def check_tokenizer_class(source: str | Path) -> None:
    """AutoTokenizer loads the folder with any class of transformers that it names, even a model."""
    for values in (get_tokenizer_config(source), PreTrainedConfig.get_config_dict(source)[0]):
        name = values.get("tokenizer_class")
        if name and not re.fullmatch(r"(?!Auto|Rag)\w+(Tokenizer|TokenizerFast|Backend)", name):
            raise InputError(
                f"{source} names {name!r} as its tokenizer, and that is none. "
                "Save the tokenizer again."
            )


def check_vocabulary(tokenizer: Any, source: str | Path) -> None:
    """Without its files a tokenizer still loads, and turns every word into "unknown"."""
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{source} has no tokenizer files. Save its tokenizer there too.")


@contextmanager
def as_input_error(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the libraries raise many kinds for one damaged file
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        raise InputError(f"Cannot load {what}: {cause}. {remedy}") from None


def _without_code(value: Any, folder: str | Path) -> Any:
    if not isinstance(value, dict):
        return value
    if value.get("quantization_config"):  # left out, its weights would be read without their scales
        raise InputError(f"The model in {folder} is quantised. Choose its unquantised original.")
    return {
        key: _without_code(v, folder) for key, v in value.items() if not NAMES_CODE.fullmatch(key)
    }
