import json
import shutil
from functools import cache

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from transformers import AutoTokenizer

from harness.data.examples import Examples
from harness.engines.find import find_model
from harness.engines.prompting.answers import Answers
from harness.engines.prompting.scoring import log_odds
from harness.errors import InputError
from harness.methods import METHODS
from tests.harness.methods.prompted import FAMILIES, TEXTS, prompted, save_language_model

# One starts another, two share their first token, and one is a single token.
LABELS = ["not", "not sure", "not so bad", "positive", "a"]
ROWS = Examples.unlabelled(TEXTS)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cache(lambda family: save_language_model(tmp_path_factory.mktemp(family), family))


def read(classifier, rows):
    """What the model reads, as text."""
    tokenizer = AutoTokenizer.from_pretrained(classifier.settings.model)
    return tokenizer.batch_decode(classifier.question.prompts.of(rows)[0])


@torch.no_grad()
def plain_log_odds(model, prompt, answer):
    """One whole pass for one prompt and one answer, by the library's own loss."""
    if model.config.is_encoder_decoder:
        ids, labels = prompt, [*answer]
    else:
        ids, labels = [*prompt, *answer], [-100] * len(prompt) + [*answer]
    return -model(torch.tensor([ids]), labels=torch.tensor([labels])).loss.item() * len(answer)


@pytest.mark.parametrize("family", FAMILIES)
def test_batches_with_a_shared_start_equal_single_whole_passes(family, model, tmp_path):
    classifier = prompted(model(family), LABELS, tmp_path, max_length=12)
    prompts, _ = classifier.question.prompts.of(Examples.unlabelled(TEXTS[:8]))
    answers = classifier.question.answers.tokens
    assert len(set(map(len, prompts))) in range(2, 6), "the rows should both share and differ"
    expected = [[plain_log_odds(classifier.model, p, a) for a in answers] for p in prompts]
    for rows in slice(None), slice(3, 4):
        found = log_odds(classifier.model, prompts[rows], answers, batch_size=3)
        assert found == pytest.approx(np.array(expected[rows]), abs=1e-4)


def test_a_label_gets_its_spellings_and_not_the_longer_answers_that_it_starts():
    tokens = {"no": [1], "No": [2], "no way": [1, 3], "No way": [2, 3], "7": [4]}
    answers = Answers(["no", "no way", "7"], tokens.get, None)
    odds = {(1,): 0.3, (2,): 0.2, (1, 3): 0.25, (2, 3): 0.15, (4,): 0.3}
    found = answers.probabilities(np.log([[odds[answer] for answer in answers.tokens]]))
    assert found == pytest.approx(np.array([[0.1, 0.4, 0.3]]) / 0.8)


def test_calibration_takes_out_a_leaning_to_one_label(model, tmp_path):
    plain = prompted(model("gpt2"), LABELS, tmp_path, max_length=10).predict(ROWS)
    calibrated = prompted(model("gpt2"), LABELS, tmp_path, ROWS, max_length=10, calibrate=True)
    found, relative = calibrated.predict(ROWS), plain.scores / plain.scores.mean(0)
    assert len(set(plain.labels)) < len(set(found.labels))
    assert found.scores == pytest.approx(relative / relative.sum(1, keepdims=True))
    assert np.array_equal(calibrated.context.best_validation.scores, found.scores)


def test_the_prompt_is_filled_once_and_a_text_stays_text(model, tmp_path):
    settings = {"prompt": 'As {"a": 1}, {labels}? {text}', "label_words": {"B": "bee"}}
    classifier = prompted(model("llama"), ["a", "b", "c"], tmp_path, clean="tweet", **settings)
    assert read(classifier, Examples.unlabelled(["@ann {labels} {pair}\\1 <|end|>"])) == [
        '<|start|>user 01 Jan 2025\nAs {"a": 1}, a, bee or c? @user {labels} {pair}\\1 < |end|>'
        "<|end|><|start|>assistant\n"
    ]


def test_a_model_without_a_chat_template_answers_after_a_space(model, tmp_path):
    classifier = prompted(model("gpt2"), ["yes", "no"], tmp_path, prompt="{text} Answer: ")
    tokenizer = AutoTokenizer.from_pretrained(model("gpt2"))
    assert read(classifier, Examples.unlabelled(["Hi."])) == ["Hi. Answer:"]
    answers = [tokenizer.decode(list(answer)) for answer in classifier.question.answers.tokens]
    assert answers == [" yes", " Yes", " no", " No"]


def test_max_length_cuts_the_longer_text_and_never_the_instruction(model, tmp_path):
    long, short = "~" * 50, "^^"  # a token a character
    rows = Examples.unlabelled([long, short, long, short], [short, long, long, short])
    prompt = "First {text} then {pair} end"
    classifier = prompted(model("gpt2"), LABELS, tmp_path, rows, prompt=prompt, max_length=8)
    assert read(classifier, rows) == [
        "First ~~~~~~ then ^^ end",
        "First ^^ then ~~~~~~ end",
        "First ~~~~ then ~~~~ end",
        "First ^^ then ^^ end",
    ]
    assert classifier.context.details.truncated_share == {"validation": 0.75}


@pytest.mark.parametrize("family", ["llama", "t5"])
def test_the_saved_model_holds_no_weights_and_gives_the_same_scores(family, model, tmp_path):
    source, saved = shutil.copytree(model(family), tmp_path / "source"), tmp_path / "saved"
    classifier = prompted(source, LABELS, tmp_path, max_length=10, calibrate=True)
    saved.mkdir()
    classifier.save(saved)
    assert [file.name for file in saved.iterdir()] == ["model.json"]
    scores = classifier.settings.load(saved, LABELS, "cpu").predict(ROWS).scores
    assert np.array_equal(scores, classifier.predict(ROWS).scores)
    assert scores.sum(1) == pytest.approx(1)

    (source / "config.json").write_text((source / "config.json").read_text() + " ")
    find_model.cache_clear()
    with pytest.raises(InputError, match="have changed since this config ran"):
        classifier.settings.load(saved, LABELS, "cpu")
    (saved / "model.json").write_text(json.dumps({"labels": LABELS, "revision": "..", "pairs": 0}))
    with pytest.raises(InputError, match="is damaged"):
        classifier.settings.load(saved, LABELS, "cpu")


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{text} ", "add an instruction"),
        ("{labels}?", "write {text} once"),
        ("{text} {label}", "Did you mean 'labels'"),
    ],
)
def test_a_bad_prompt_is_refused(prompt, message):
    with pytest.raises(ValidationError, match=message):
        METHODS["zero_shot"](model="any", prompt=prompt)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (LABELS, {"prompt": "{text} {pair}?"}, "one text a row"),
        (LABELS, {"prompt": "{text}?", "rows": Examples.unlabelled(["a"], ["b"])}, "two texts"),
        (LABELS, {"label_words": {"positiv": "good"}}, "Did you mean 'positive'"),
        (LABELS, {"label_words": {"positive": "Not"}}, "cannot tell 'Not' from 'not'"),
        (LABELS, {"label_words": {"positive": " "}}, "cannot write ''"),
        (LABELS, {"max_length": 250}, "reads 256 tokens"),
        (["0", "4"], {}, "The labels are numbers"),
    ],
)
def test_settings_that_do_not_fit_the_data_are_refused(labels, settings, message, model, tmp_path):
    with pytest.raises(InputError, match=message):
        prompted(model("gpt2"), labels, tmp_path, **settings)


def test_a_model_that_cannot_answer_is_refused(model, tiny_model, tmp_path):
    with pytest.raises(InputError, match="writes no text"):
        prompted(tiny_model("bert"), LABELS, tmp_path)
    headless = shutil.copytree(model("llama"), tmp_path / "headless")
    prompted(model("llama"), LABELS, tmp_path).model.base_model.save_pretrained(headless)
    with pytest.raises(InputError, match="would answer at random"):
        prompted(headless, LABELS, tmp_path)
