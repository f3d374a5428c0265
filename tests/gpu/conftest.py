import pytest
import torch


@pytest.fixture(autouse=True)
def needs_gpu():
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(params=["fp32", "bf16", "fp16", "T4"])
def path(request, monkeypatch):
    """Each precision, and a T4's path (fp16, loss scaling, no FlashAttention) on any card."""
    if request.param == "bf16" and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("this GPU has no bf16")
    if request.param == "T4":
        monkeypatch.setattr(torch.backends.cuda, "is_flash_attention_available", lambda: False)
    return {"device": "cuda", "precision": request.param.replace("T4", "fp16")}
