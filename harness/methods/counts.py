"""A linear SVM on TF-IDF features."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from harness.data.clean import clean
from harness.methods.base import Cleaning, Method, Prediction
from harness.store.records import Parameters

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context


class TfidfSvm(Method):
    clean: Cleaning = "none"
    ngrams: PositiveInt = 1
    min_df: PositiveInt = 1
    sublinear: bool = False
    c: PositiveFloat = 1.0
    max_iter: PositiveInt = 5000

    libraries = ("scikit-learn",)
    preload = ("sklearn.feature_extraction.text", "sklearn.svm")
    deterministic = True

    def fit(self, train: "Examples", validation: "Examples", context: "Context") -> "LinearModel":
        from sklearn.svm import LinearSVC

        vectorizer = self.vectorizer()
        with context.clock.phase("prepare"):
            features = vectorizer.fit_transform(self.documents(train))
        with context.clock.phase("train"):
            svm = LinearSVC(C=self.c, max_iter=self.max_iter, random_state=0)
            svm.fit(features, train.labels)
        count = svm.coef_.size + svm.intercept_.size
        context.details.parameters = Parameters(trainable=count, total=count)
        weights, bias = svm.coef_, svm.intercept_
        if len(svm.classes_) == 2:
            weights, bias = np.concatenate([-weights, weights]), np.concatenate([-bias, bias])
        # A class that train lacks keeps a column, with a score that never wins.
        labels = context.task.labels
        all_weights = np.zeros((len(labels), weights.shape[1]))
        all_bias = np.full(len(labels), -1e9)
        all_weights[svm.classes_], all_bias[svm.classes_] = weights, bias
        return LinearModel(self, labels, vectorizer, all_weights, all_bias)

    def vectorizer(self, vocabulary: list[str] | None = None) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer

        return TfidfVectorizer(
            ngram_range=(1, self.ngrams),
            min_df=self.min_df,
            sublinear_tf=self.sublinear,
            vocabulary=vocabulary,
        )

    def documents(self, examples: "Examples") -> list[str]:
        texts = examples.texts
        if examples.pairs is not None:
            texts = [f"{text} {pair}" for text, pair in zip(texts, examples.pairs, strict=True)]
        return clean(texts, self.clean)


@dataclass(frozen=True)
class LinearModel:
    settings: TfidfSvm
    labels: list[str]
    vectorizer: Any
    weights: np.ndarray
    bias: np.ndarray

    def predict(self, examples: "Examples") -> Prediction:
        features = self.vectorizer.transform(self.settings.documents(examples))
        return Prediction.of(features @ self.weights.T + self.bias)

    def save(self, folder: Path) -> None:
        description = {
            "settings": self.settings.model_dump(),
            "labels": self.labels,
            "vocabulary": self.vectorizer.get_feature_names_out().tolist(),
        }
        (folder / "model.json").write_text(json.dumps(description), encoding="utf-8")
        np.savez(
            folder / "weights.npz", idf=self.vectorizer.idf_, weights=self.weights, bias=self.bias
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = json.loads((folder / "model.json").read_bytes())
        settings = TfidfSvm(**description["settings"])
        vectorizer = settings.vectorizer(description["vocabulary"])
        with np.load(folder / "weights.npz") as arrays:
            vectorizer.idf_ = arrays["idf"]
            weights, bias = arrays["weights"], arrays["bias"]
        return cls(settings, description["labels"], vectorizer, weights, bias)


METHODS = {"tfidf_svm": TfidfSvm}
