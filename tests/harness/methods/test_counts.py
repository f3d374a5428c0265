import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from harness.data import clean
from harness.data.examples import Examples
from harness.errors import InputError
from harness.measure.clock import Clock
from harness.methods import METHODS
from harness.methods.counts import WORD
from harness.store.folder import RunFolder
from tests.harness.data.samples import load
from tests.harness.methods.fitting import context_for, fit, labelled, split_of
from tests.sample import SAMPLE

POSTS = load(SAMPLE)
TRAIN, TEST, LABELS = split_of(POSTS, "train"), split_of(POSTS, "test"), POSTS.labels
L1 = LogisticRegression(C=4, l1_ratio=1, solver="liblinear", tol=1e-3, random_state=0)
# Each method, with the scikit-learn parts that it should equal.
CASES = {
    "svm": (METHODS["tfidf_svm"](), TfidfVectorizer, LinearSVC(random_state=0)),
    "l2": (METHODS["tfidf_logreg"](c=4), TfidfVectorizer, LogisticRegression(C=4)),
    "l1": (METHODS["tfidf_logreg"](c=4, penalty="l1"), TfidfVectorizer, OneVsRestClassifier(L1)),
    "bayes": (METHODS["naive_bayes"](smoothing=0.5), CountVectorizer, MultinomialNB(alpha=0.5)),
}
LEARNERS = {name: method for name, (method, *_) in CASES.items()}
ALL = LEARNERS | {"majority": METHODS["majority"]()}


def macro_f1(model, test):
    return f1_score(test.labels, model.predict(test).labels, average="macro")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("case", CASES)
def test_scores_are_scikit_learns(case, classes, tmp_path):
    method, vectorizer, estimator = CASES[case]
    train = labelled(TRAIN.texts, TRAIN.labels % classes)
    words = vectorizer(
        tokenizer=WORD.findall,
        token_pattern=None,
        preprocessor=lambda text: text.lower().replace("’", "'"),
    )
    plain = make_pipeline(words, estimator).fit(train.texts, train.labels)
    found = fit(method, train, LABELS[:classes], tmp_path).predict(TEST)
    assert found.labels.tolist() == plain.predict(TEST.texts).tolist()
    if method.gives_probabilities:
        assert found.scores == pytest.approx(plain.predict_proba(TEST.texts))
    else:
        sums = plain.decision_function(TEST.texts)
        assert found.scores == pytest.approx(sums if classes > 2 else np.c_[-sums, sums])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ALL)
def test_a_declared_label_without_rows_changes_no_other(name, classes, tmp_path):
    method, numbers, labels = ALL[name], TRAIN.labels % classes, ["unused", *LABELS[:classes]]
    without = fit(method, labelled(TRAIN.texts, numbers), labels[1:], tmp_path).predict(TEST)
    model = fit(method, labelled(TRAIN.texts, numbers + 1), labels, tmp_path)
    model.save(tmp_path)
    for found in (each.predict(TEST) for each in (model, method.load(tmp_path, labels, "cpu"))):
        assert np.array_equal(found.labels, without.labels + 1)
        assert found.scores[:, 1:] == pytest.approx(without.scores)
        assert not (method.gives_probabilities and found.scores[:, 0].any())


@pytest.mark.parametrize("name", ALL)
def test_any_seed_and_the_saved_model_give_the_same_scores(name, tmp_path):
    method = ALL[name]
    model = fit(method, TRAIN, LABELS, tmp_path, seed=1)
    model.save(tmp_path)
    assert method.deterministic
    for other in fit(method, TRAIN, LABELS, tmp_path, seed=2), method.load(tmp_path, LABELS, "cpu"):
        assert np.array_equal(other.predict(TEST).scores, model.predict(TEST).scores)


@pytest.mark.parametrize("name", LEARNERS)
def test_it_beats_the_majority(name, tmp_path):
    model, floor = (fit(ALL[each], TRAIN, LABELS, tmp_path) for each in (name, "majority"))
    assert macro_f1(model, TEST) > macro_f1(floor, TEST) + 0.2


def test_majority_gives_the_shares_in_train(tmp_path):
    model = fit(ALL["majority"], labelled("abcd", [0, 2, 2, 1]), LABELS, tmp_path)
    found = model.predict(Examples.unlabelled(["a", "d"]))
    assert (found.labels.tolist(), found.scores.tolist()) == ([2, 2], [[0.25, 0.25, 0.5]] * 2)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_weighted_loss_finds_more_of_a_rare_class(name, tmp_path):
    kept = (TRAIN.labels != 0) | (np.arange(len(TRAIN)) % 12 == 0)
    train = labelled(np.array(TRAIN.texts)[kept].tolist(), TRAIN.labels[kept])
    recalls = []
    for loss in ("plain", "weighted"):
        model = fit(LEARNERS[name].model_copy(update={"loss": loss}), train, LABELS, tmp_path)
        recalls.append(recall_score(TEST.labels, model.predict(TEST).labels, average=None)[0])
    assert recalls[1] > recalls[0]


def test_features_keep_what_the_cleaning_made(tmp_path):
    texts = ["@ann I can’t say it's good", "User can: http://t.co/a"]
    train = labelled(texts, [0, 1], pairs=["good 👍", "url अच्छी"])
    model = fit(METHODS["naive_bayes"](clean="marked_negation"), train, LABELS[:2], tmp_path)
    assert set(model.vectorizer.vocabulary_) == {
        *("<user>", "can't", "not_say", "not_it's", "not_good", "good", "thumbs", "up"),
        *("user", "can", "<url>", "url", "अच्छी"),
    }


@pytest.mark.parametrize("name", ["svm", "l1", "l2"])
def test_a_solver_that_stops_early_is_an_error(name, tmp_path):
    with pytest.raises(InputError, match="did not converge within max_iter = 1"):
        fit(ALL[name].model_copy(update={"max_iter": 1}), TRAIN, LABELS, tmp_path)


@pytest.mark.parametrize("settings", [{"clean": "bag_of_words"}, {"min_df": 2}, {"min_df": 9}])
def test_an_empty_vocabulary_is_an_error(settings, tmp_path):
    train = labelled(["очень плохо", "хорошо"], [0, 1])
    with pytest.raises(InputError, match="Choose another `clean`, or a lower min_df"):
        fit(METHODS["naive_bayes"](**settings), train, LABELS[:2], tmp_path)


def edit(key, change):
    def damage(folder):
        description = json.loads((folder / "model.json").read_text())
        description[key] = change(description[key])
        (folder / "model.json").write_text(json.dumps(description))

    return damage


def replace_array(name, change):
    def damage(folder):
        with np.load(folder / "weights.npz") as saved:
            arrays = dict(saved)
        np.savez(folder / "weights.npz", **arrays | {name: change(arrays[name])})

    return damage


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("svm", lambda folder: (folder / "weights.npz").unlink()),
        ("svm", lambda folder: (folder / "weights.npz").write_bytes(b"PK\x03\x04 cut")),
        ("svm", lambda folder: (folder / "model.json").write_text("[]")),
        ("svm", edit("labels", lambda labels: labels[::-1])),
        ("svm", edit("classes", lambda classes: [0, 1, 3])),
        ("svm", replace_array("idf", lambda idf: idf[1:])),
        ("l2", replace_array("bias", lambda bias: bias * np.nan)),
        ("l2", replace_array("bias", lambda bias: bias.astype(object))),  # which is pickled
        ("bayes", edit("vocabulary", lambda words: words[1:])),
        ("bayes", edit("vocabulary", lambda words: words[:1] * len(words))),
        ("majority", edit("shares", lambda shares: shares[1:])),
        ("majority", lambda folder: (folder / "model.json").write_text("{")),
    ],
)
def test_a_damaged_folder_is_bad_input(name, damage, tmp_path):
    fit(ALL[name], TRAIN, LABELS, tmp_path).save(tmp_path)
    damage(tmp_path)
    with pytest.raises(InputError, match="is damaged"):
        ALL[name].load(tmp_path, LABELS, "cpu")


def test_the_version_1_svm_gives_its_stored_scores():
    folder = RunFolder(Path(__file__).parents[2] / "fixtures" / "run_version_1")
    run = folder.run()
    svm = next(config for config in run.configs if config.method == "tfidf_svm")
    model = METHODS[svm.method](**svm.settings).load(folder.model_dir(svm.model), run.labels, "cpu")
    found = model.predict(Examples.unlabelled(folder.examples(run.data)["text"].tolist()))
    stored = folder.predictions(svm.model).filter(like="score_").to_numpy()
    assert found.scores == pytest.approx(stored, abs=1e-6)


def test_the_svm_is_near_its_reported_accuracy_on_tweeteval(shared_data, tmp_path):
    data = load(shared_data / "tweeteval" / "sentiment")
    method, test = METHODS["tfidf_svm"](clean="bag_of_words"), split_of(data, "test")
    found = fit(method, split_of(data, "train"), data.labels, tmp_path).predict(test)
    assert (found.labels == test.labels).mean() == pytest.approx(0.5667, abs=0.01)


def test_importing_for_a_cleaning_is_no_part_of_the_fit_time(tmp_path, monkeypatch):
    method, phases = METHODS["naive_bayes"](clean="bag_of_words"), []
    context = context_for(method, LABELS, tmp_path)
    context.clock = Clock(on_phase=phases.append)
    monkeypatch.setattr(clean, "_stop_words", cache(lambda: phases.append("import") or set()))
    method.fit(TRAIN, TRAIN, context)
    assert phases == ["load", "import", "prepare", "train"]
