"""The count methods and zero_shot, each beside the plain library calls that do the same."""

from functools import cache

import numpy as np
import pytest
import torch
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import AutoTokenizer

from harness.data.clean import STEPS, clean
from harness.methods import METHODS
from tests.benchmarks.plain_networks import sorted_by_length
from tests.harness.data.samples import load
from tests.harness.methods.fitting import context_for, split_of
from tests.harness.methods.prompted import prompted

BIGRAMS = {"ngrams": 2, "min_df": 2, "sublinear": True}
L1 = {"l1_ratio": 1, "solver": "liblinear", "tol": 1e-3, "random_state": 0}


def on_bigrams(estimator):
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    return make_pipeline(words, estimator)


# Neither side cleans, since the libraries have no such call and it would hide a gap.
CASES = {
    "svm": ("tfidf_svm", {}, lambda: make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0))),
    "l2": ("tfidf_logreg", BIGRAMS, lambda: on_bigrams(LogisticRegression(max_iter=5000))),
    "l1": (
        "tfidf_logreg",
        BIGRAMS | {"penalty": "l1"},
        lambda: on_bigrams(OneVsRestClassifier(LogisticRegression(**L1))),
    ),
    "bayes": ("naive_bayes", {}, lambda: make_pipeline(CountVectorizer(), MultinomialNB())),
    "majority": ("majority", {}, DummyClassifier),
}
PROMPT = "Is the sentiment of this tweet {labels}? Answer with one word.\n\nTweet: {text}"


@pytest.fixture(scope="module")
def tweets(shared_data):
    return cache(lambda **sizes: load(shared_data / "tweeteval" / "sentiment", **sizes))


@pytest.mark.parametrize("side", ["ours", "plain"])
@pytest.mark.parametrize("step", ["fit", "predict"])
@pytest.mark.parametrize("rows", [2_000, 45_615])
@pytest.mark.parametrize("case", CASES)
def test_counts(benchmark, tweets, tmp_path, case, rows, step, side):
    name, settings, plain = CASES[case]
    data, method = tweets(max_train=rows), METHODS[name](**settings)
    train = split_of(data, "train")

    def fit():
        if side == "plain":
            return plain().fit(train.texts, train.labels)
        return method.fit(train, train, context_for(method, data.labels, tmp_path))

    def predict(model):
        if side == "ours":
            return model.predict(train).scores
        return getattr(model, "decision_function" if case == "svm" else "predict_proba")(
            train.texts
        )

    benchmark.group, rounds = f"{case}, {step}, {rows:,} rows", 7 if rows == 2_000 else 2
    if step == "fit":
        assert benchmark.pedantic(fit, rounds=rounds)
    else:
        assert benchmark.pedantic(predict, [fit()], rounds=rounds).shape == (rows, 3)


@torch.inference_mode()
def first_token_choice(model, tokenizer, texts, labels, batch_size=16):
    """The usual way: padded batches of like length, and the logits of each label's first token."""
    prompts = [PROMPT.format(labels="negative, neutral or positive", text=text) for text in texts]
    if tokenizer.chat_template:
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        prompts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
    firsts = [tokenizer(label)["input_ids"][0] for label in labels]

    def choose(some):
        batch = tokenizer(some, padding=True, return_tensors="pt")
        if model.config.is_encoder_decoder:
            more = {"decoder_input_ids": torch.zeros_like(batch["input_ids"][:, :1])}
        else:
            more = {"logits_to_keep": 1}
        return model(**batch, **more, use_cache=False).logits[:, -1, firsts].argmax(1)

    return sorted_by_length(choose, prompts, batch_size).numpy()


@pytest.mark.parametrize("side", ["ours", "plain"])
@pytest.mark.parametrize("step", ["fit", "predict"])
@pytest.mark.parametrize("model", ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"])
def test_zero_shot(benchmark, tweets, tmp_path, model, step, side):
    """A fit loads the model and reads the validation rows."""
    data = tweets(max_test=200)
    test = split_of(data, "test")
    ours = prompted(model, data.labels, tmp_path, prompt=PROMPT, precision="auto")
    tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
    context, folder = ours.context, ours.context.inspection.locations["model"]

    def our_fit():
        return ours.settings.fit(test, test, context).context.best_validation.labels

    def plain_fit():
        loaded = type(ours.model).from_pretrained(folder, dtype=ours.model.dtype)
        words = AutoTokenizer.from_pretrained(folder, padding_side="left")
        return first_token_choice(loaded, words, test.texts, data.labels)

    def plain_predict():
        return first_token_choice(ours.model, tokenizer, test.texts, data.labels)

    timed = {
        "fit": {"ours": our_fit, "plain": plain_fit},
        "predict": {"ours": lambda: ours.predict(test).labels, "plain": plain_predict},
    }
    benchmark.group = f"{model}, {step}, 200 rows"
    found = benchmark.pedantic(timed[step][side])
    benchmark.extra_info["macro_f1"] = f1_score(test.labels, found, average="macro")
    assert len(found) == 200


@pytest.mark.parametrize("size", [100_000, 1_000_000])
def test_cleaning_odd_texts(benchmark, size):
    """Ten times the characters should take ten times as long."""
    units = [
        "a",
        "n'",
        "not a ",
        "<",
        "-_",
        "_",
        "x",
        "&a",
        ":)",
        "3",
        "👩\u200d",
        "\u0301\u0323",
        "www.",
    ]
    texts = [unit * (size // len(unit)) for unit in units]
    benchmark.group = "every cleaning step"
    cleaned = benchmark.pedantic(lambda: [len(clean(texts, step)) for step in STEPS])
    assert np.all(np.array(cleaned) == len(units))
