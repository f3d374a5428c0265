import shutil

import pytest
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast


@pytest.fixture(scope="session")
def decoder(tiny_model, tmp_path_factory):
    """As decoders come: no padding token, none added to a text, and another id in config.json."""
    folder = tmp_path_factory.mktemp("decoder")
    shutil.copytree(tiny_model("llama", initializer_range=0.2), folder, dirs_exist_ok=True)
    backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
    backend.post_processor = None
    PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="</s>", padding_side="left"
    ).save_pretrained(folder)
    return folder
