"""The methods, by the name that a suite gives them."""

from harness.methods.base import Method
from harness.methods.predictions import Predictions
from harness.methods.tfidf import TfidfSvm
from harness.methods.transformer import Full, Lora

METHODS: dict[str, type[Method]] = {
    "full": Full,
    "lora": Lora,
    "predictions": Predictions,
    "tfidf_svm": TfidfSvm,
}
