"""The encoder that methods are timed on: small, so that 45,615 rows take minutes on a CPU."""

from pathlib import Path

from huggingface_hub import snapshot_download

MODEL = "sentence-transformers/paraphrase-MiniLM-L3-v2"


def downloaded():
    return Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
