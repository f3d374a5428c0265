"""Linear models on word counts: an SVM, logistic regression and naive Bayes."""

import re
import warnings
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import regex
from pydantic import PositiveFloat, PositiveInt

from harness.data.clean import clean
from harness.errors import InputError
from harness.methods.base import Cleaned, Method, Prediction
from harness.methods.majority import Majority
from harness.methods.saved import describe, reading
from harness.store.records import Parameters

if TYPE_CHECKING:
    from harness.data.examples import Examples
    from harness.methods.context import Context

# scikit-learn's own pattern reads "can't" as "can" and a masked mention as the word "user", and
# breaks a Hindi word at each vowel sign.
_REST_OF_WORD = r"'?\w+(?:'\w+)*|<(?:user|url)>|@user\b"
WORD = regex.compile(r"[\p{L}\p{N}_]" + _REST_OF_WORD)
_ASCII_WORD = re.compile(r"\w" + _REST_OF_WORD, re.ASCII)  # the same, and faster
_WEIGHTS = "weights.npz"


def _words(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else WORD).findall(text)


class Counts(Cleaned):
    ngrams: PositiveInt = 1
    min_df: PositiveInt = 1
    loss: Literal["plain", "weighted"] = "plain"

    own_libraries = ("scikit-learn", "regex")
    # One list for all, so that they share a fork server.
    preload = (
        "sklearn.feature_extraction.text",
        "sklearn.linear_model",
        "sklearn.naive_bayes",
        "sklearn.svm",
    )
    # The solvers that shuffle do so from a fixed state, whatever the trial's seed.
    deterministic = True

    @abstractmethod
    def solve(self, features: Any, classes: np.ndarray, row_weights: np.ndarray | None) -> Any:
        """The weights, a row a class, and the biases."""

    def scores(self, sums: np.ndarray) -> np.ndarray:
        """What a prediction gives for each class's weighted sum of the features."""
        from scipy.special import softmax

        return softmax(sums, axis=1) if self.gives_probabilities else sums

    def learn(self, train: "Examples", validation: "Examples", context: "Context") -> "LinearModel":
        from sklearn.utils.class_weight import compute_sample_weight

        vectorizer = self.vectorizer()
        with context.clock.phase("prepare"):
            documents = self.documents(train)
            try:
                features = vectorizer.fit_transform(documents)
            except ValueError:
                raise InputError(
                    f"After cleaning, no word of two or more characters is in {self.min_df:,} or "
                    "more training texts. Choose another `clean`, or a lower min_df."
                ) from None
        with context.clock.phase("train"):
            weighted = self.loss == "weighted"
            row_weights = compute_sample_weight("balanced", train.labels) if weighted else None
            classes, numbers = np.unique(train.labels, return_inverse=True)
            weights, bias = self.solve(features, numbers, row_weights)
        count = weights.size + bias.size
        context.details.parameters = Parameters(trainable=count, total=count)
        if len(weights) == 1:  # two classes have one sum, the second's lead over the first
            weights, bias = np.concatenate([-weights, weights]), np.concatenate([-bias, bias])
        return LinearModel(self, context.task.labels, classes, vectorizer, weights, bias)

    def load(self, folder: Path, labels: list[str], device: str) -> "LinearModel":
        with reading(folder, labels) as description, (folder / _WEIGHTS).open("rb") as file:
            arrays = {name: array.astype(float) for name, array in np.load(file).items()}
            words = description["vocabulary"]
            weights, bias = arrays["weights"], arrays["bias"]
            classes = np.arange(len(labels))[description.get("classes", slice(None))]
            if (weights.shape, bias.shape) != ((len(classes), len(words)), (len(classes),)):
                raise ValueError("its weights do not fit its labels and vocabulary")
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("its weights are not all numbers")
            vectorizer = self.vectorizer().set_params(vocabulary=words)
            if not description.get("whole_words"):  # it was trained with scikit-learn's pattern
                vectorizer.set_params(tokenizer=None, token_pattern=r"\w\w+")
            if isinstance(self, Tfidf):
                vectorizer.idf_ = arrays["idf"].reshape(len(words))
            vectorizer.transform([""])  # which checks the vocabulary
        return LinearModel(self, labels, classes, vectorizer, weights, bias)

    def vectorizer(self) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

        words = {
            "tokenizer": _words,
            "token_pattern": None,
            "ngram_range": (1, self.ngrams),
            "min_df": self.min_df,
        }
        if isinstance(self, Tfidf):
            return TfidfVectorizer(**words, sublinear_tf=self.sublinear)
        return CountVectorizer(**words)

    def documents(self, examples: "Examples") -> list[str]:
        # Each text of a pair is cleaned alone, or a negation in one would run on into the other.
        texts = clean(examples.texts, self.clean)
        if examples.pairs is not None:
            texts = list(map("{} {}".format, texts, clean(examples.pairs, self.clean)))
        return [text.replace("’", "'") for text in texts]


class Tfidf(Counts):
    sublinear: bool = False
    c: PositiveFloat = 1.0
    max_iter: PositiveInt = 5000

    @abstractmethod
    def estimator(self) -> Any: ...

    def solve(self, features: Any, classes: np.ndarray, row_weights: np.ndarray | None) -> Any:
        from sklearn.exceptions import ConvergenceWarning

        estimator = self.estimator().set_params(C=self.c, max_iter=self.max_iter, random_state=0)
        try:
            # A model that stopped half way would be judged as if it were the method's best.
            with warnings.catch_warnings(action="error", category=ConvergenceWarning):
                estimator.fit(features, classes, row_weights)
        except ConvergenceWarning:
            raise InputError(
                f"The solver did not converge within max_iter = {self.max_iter:,}. "
                "Raise max_iter, or lower c."
            ) from None
        return estimator.coef_, estimator.intercept_


class TfidfSvm(Tfidf):
    revision = 2
    gives_probabilities = False

    def estimator(self) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC()


class TfidfLogreg(Tfidf):
    penalty: Literal["l1", "l2"] = "l2"

    def estimator(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        if self.penalty == "l1":
            # With a rare class, scikit-learn's tighter default is never reached.
            return LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-3)
        return LogisticRegression()

    def solve(self, features: Any, classes: np.ndarray, row_weights: np.ndarray | None) -> Any:
        solve = super().solve
        if self.penalty == "l2" or classes.max() == 1:
            return solve(features, classes, row_weights)
        # Each class against the rest: saga, the one multinomial solver for L1, takes minutes.
        each = [solve(features, classes == one, row_weights) for one in np.unique(classes)]
        return map(np.concatenate, zip(*each, strict=True))

    def scores(self, sums: np.ndarray) -> np.ndarray:
        from scipy.special import log_expit

        against_the_rest = self.penalty == "l1" or sums.shape[1] == 2
        return super().scores(log_expit(sums) if against_the_rest else sums)


class NaiveBayes(Counts):
    smoothing: PositiveFloat = 1.0
    """Not `alpha`, or LoRA's would reach it through [defaults]."""

    def solve(self, features: Any, classes: np.ndarray, row_weights: np.ndarray | None) -> Any:
        from sklearn.naive_bayes import MultinomialNB

        bayes = MultinomialNB(alpha=self.smoothing).fit(features, classes, row_weights)
        return bayes.feature_log_prob_, bayes.class_log_prior_


@dataclass(frozen=True)
class LinearModel:
    settings: Counts
    labels: list[str]
    classes: np.ndarray
    """Those that train has. A source may declare a label that no row has."""
    vectorizer: Any
    weights: np.ndarray
    bias: np.ndarray

    def predict(self, examples: "Examples") -> Prediction:
        features = self.vectorizer.transform(self.settings.documents(examples))
        own = self.settings.scores(features @ self.weights.T + self.bias)
        scores = np.zeros((len(own), len(self.labels)))
        if not self.settings.gives_probabilities:
            scores += own.min(1, keepdims=True) - 1
        scores[:, self.classes] = own
        return Prediction.of(scores)

    def save(self, folder: Path) -> None:
        words = self.vectorizer.get_feature_names_out().tolist()
        more = {"classes": self.classes.tolist(), "vocabulary": words, "whole_words": True}
        describe(folder, self.settings, self.labels, **more)
        idf = {"idf": self.vectorizer.idf_} if isinstance(self.settings, Tfidf) else {}
        np.savez(folder / _WEIGHTS, weights=self.weights, bias=self.bias, **idf)


METHODS: dict[str, type[Method]] = {
    "tfidf_svm": TfidfSvm,
    "tfidf_logreg": TfidfLogreg,
    "naive_bayes": NaiveBayes,
    "majority": Majority,
}
