from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from harness.errors import InputError
from reports.errors.analysis import analyse, pick_configs
from reports.errors.rules import read_rules
from reports.errors.tables import causes_table, disagreements, overlap_table, shared_errors
from tests.reports.synthetic import Row

TEXTS = [
    "I don't see the point of the new timetable",
    "we never saw the point of the new timetable",
    "the train came in at nine today",
    "the train left at ten past nine",
    "the bus left at ten past nine",
    "the tram did not leave at nine",
]
TRUTH = [0, 0, 0, 1, 1, 2]
FULL = [[1, 1, 2, 1, 0, 2], [1, 1, 2, 1, 0, 0]]
LORA = [[1, 2, 2, 0, 1, 2], [1, 2, 0, 2, 1, 2]]


def cause(text, rules=None):
    rules = rules or read_rules()
    return rules.causes[rules.fire([text])[0].argmax()]


@pytest.fixture
def analysis_of(results_of):
    def analysis(*extra, confidence=0.95, best_seed=1, **options):
        rows = [
            Row("full", predicted=FULL, confidence=0.99),
            Row("lora", predicted=LORA, confidence=confidence, best_seed=best_seed),
        ]
        results = results_of([*rows, *extra], truth=TRUTH, texts=TEXTS, **options)
        return analyse(results, results.finished, read_rules())

    return analysis


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oh great, another delay on the line", "sarcasm"),
        ("The food was lovely but it was not warm", "mixed sentiment"),
        ("I don't see the point of all the fuss", "negation"),
        ("I DON’T see the point of all the fuss", "negation"),
        (r"I don\u2019t see the point of all the fuss", "negation"),
        ("LONDON (Reuters) — the bridge opens in May", "news or quotation"),
        ("The sign read “mind the gap between us” today", "news or quotation"),
        ("This is what I meant the other day", "missing context"),
        ("we waited sooo long for the bus", "slang"),
        ("See you there", "very short"),
        ("", "very short"),
        ("Another knot in the notebook's ribbon today", "no rule fired"),
    ],
)
def test_the_first_rule_that_fires_is_the_cause(text, expected):
    assert cause(text) == expected


def test_a_users_rules_replace_the_built_in_ones(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_bytes('\ufeff[[rule]]\r\nname = "Bahn"\r\nwords = ["zu spät"]\r\n'.encode())
    rules = read_rules(path)
    assert cause("Wieder ZU  spät!", rules) == "Bahn"
    assert cause("I don't", rules) == "no rule fired"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("words = [", "not valid TOML"),
        ('wrods = ["a"]', "Did you mean 'words'"),
        ('words = "a"', "rule 1 words"),
        ('words = [":)"]', "Put it under patterns"),
        ('patterns = ["("]', "no regular expression"),
        ('together = [["good"]]', "no list 'good'"),
        ("", "needs words"),
        ('max_words = 1\n[[rule]]\nname = "x"\nmax_words = 2', "is taken"),
    ],
)
def test_a_bad_rules_file_names_its_mistake(tmp_path, body, message):
    path = tmp_path / "rules.toml"
    path.write_text(f'[[rule]]\nname = "x"\n{body}')
    with pytest.raises(InputError, match=message):
        read_rules(path)


def test_shared_errors_their_causes_and_agreement(analysis_of):
    analysis = analysis_of()
    errors = shared_errors(analysis)
    assert errors["text"].tolist() == TEXTS[:3]
    assert errors["cause"].tolist() == ["negation", "negation", "no rule fired"]
    assert errors["same_wrong_label"].tolist() == [True, False, True]
    assert errors["predicted_lora"].tolist() == ["neutral", "positive", "positive"]

    negation = causes_table(analysis).data.set_index("cause").loc["negation"]
    low, high = confint_proportions_2indep(2, 3, 1, 3, method="newcomb")
    expected = [2, 2 / 3, 0.5, 3, 2 / 3, 1 / 3, 1 / 3, low, high]
    assert negation.tolist() == pytest.approx(expected)


def test_the_analysed_seed_is_the_best_on_validation(analysis_of):
    assert shared_errors(analysis_of(best_seed=2))["text"].tolist() == TEXTS[:2]


def test_rules_read_both_texts_of_a_pair(analysis_of):
    assert set(shared_errors(analysis_of(pairs=["yeah right"] * 6))["cause"]) == {"sarcasm"}


def test_a_label_error_needs_every_seed_and_confidence(analysis_of):
    svm = Row("svm", method="tfidf_svm", predicted=FULL[:1], confidence=0.4)
    assert np.flatnonzero(analysis_of(svm).likely_label_error).tolist() == [0]
    assert not analysis_of(confidence=0.6).likely_label_error.any()


def test_the_seeds_of_a_deterministic_method_are_one_opinion(results_of):
    row = Row("bayes", predicted=FULL[:1] * 3, confidence=0.99)
    results = results_of([row], truth=TRUTH, texts=TEXTS)
    assert analyse(results, results.finished, read_rules()).likely_label_error.any()
    once = replace(results.baseline, deterministic=True)
    assert not analyse(results, [once], read_rules()).likely_label_error.any()


def test_overlap_and_disagreement_in_every_seed(analysis_of):
    analysis = analysis_of()
    full, lora = overlap_table(analysis).data.to_dict("records")
    assert (full["seed_overlap"], lora["seed_overlap"]) == (4 / 5, 3 / 4)
    assert lora["baseline_overlap"] == pytest.approx(np.mean([3 / 5, 3 / 6, 2 / 5, 2 / 6]))
    assert (lora["disagreements"], lora["config_right"], lora["baseline_right"]) == (3, 1, 1)
    assert disagreements(analysis)["id"].tolist() == [1, 3, 4]


def test_configs_are_picked_by_name_or_glob(results_of):
    collapsed = Row("flat", predicted=np.zeros((3, 300), int))
    results = results_of([Row("a[1]"), Row("b1"), Row("b2"), collapsed, Row("c", failed=(1, 2, 3))])

    def picked(*patterns):
        return [config.name for config in pick_configs(results, patterns)]

    assert picked() == ["a[1]", "b1", "b2"]
    assert picked("b*", "a[1]", "flat") == ["a[1]", "b1", "b2", "flat"]
    with pytest.raises(InputError, match="no finished trial"):
        picked("c")
