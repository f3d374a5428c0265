"""A report's numbers against scikit-learn, statsmodels and scipy, on TweetEval's predictions."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import friedmanchisquare, rankdata
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from reports.results import Results
from reports.tables.details import per_class_table
from reports.tables.ranking import mcnemar_table, ranks_table
from reports.tables.summary import summary_table
from tests.reports.synthetic import Row, write_run

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")


@pytest.fixture(scope="module", params=["all classes", "a class absent from test"])
def case(request, shared_data, tmp_path_factory):
    truth = np.loadtxt(shared_data / "tweeteval/sentiment/test_labels.txt", int)
    published = np.loadtxt(shared_data / "tweeteval/predictions/sentiment.txt", int)
    if request.param != "all classes":
        truth, published = truth[truth != 2], published[truth != 2]
    rng = np.random.default_rng(0)
    models = {
        "published": published,
        "nearly": np.where(rng.random(len(truth)) < 0.003, rng.permutation(published), published),
        "never positive": np.minimum(published, 1),
        "never negative": np.maximum(published, 1),
    }
    rows = [Row(name, predicted=[classes]) for name, classes in models.items()]
    return Results(write_run(tmp_path_factory.mktemp("real"), rows, truth=truth)), truth, models


def test_metrics_and_their_ranks(case):
    results, truth, models = case
    summary = summary_table(results).data
    ranks = ranks_table(results, summary).data.set_index("config").loc[list(models)]
    macro = {"average": "macro", "zero_division": 0}
    for name, reference in {
        "accuracy": metrics.accuracy_score,
        "macro_f1": lambda *both: metrics.f1_score(*both, **macro),
        "macro_recall": lambda *both: metrics.recall_score(*both, **macro),
        "macro_precision": lambda *both: metrics.precision_score(*both, **macro),
        "mcc": metrics.matthews_corrcoef,
    }.items():
        expected = np.array([reference(truth, predicted) for predicted in models.values()])
        assert summary[name].tolist() == pytest.approx(expected, abs=1e-12)
        assert ranks[name].tolist() == rankdata(-expected).tolist()


def test_scores_by_class(case):
    results, truth, models = case
    table = per_class_table(results).data
    for name, predicted in models.items():
        rows = table[(table["config"] == name) & (table["test_rows"] > 0)]
        expected = metrics.precision_recall_fscore_support(
            truth, predicted, labels=np.unique(truth), zero_division=0
        )
        found = rows[["precision", "recall", "f1", "test_rows"]].to_numpy().T
        assert found == pytest.approx(np.array(expected), abs=1e-12)
    assert table["f1"].isna().tolist() == (table["test_rows"] == 0).tolist()


def test_mcnemar_and_friedman(case):
    results, truth, models = case
    right = [predicted == truth for predicted in models.values()]
    p = [mcnemar(metrics.confusion_matrix(a, b)).pvalue for a, b in combinations(right, 2)]
    table = mcnemar_table(results).data
    assert table["p"].tolist() == pytest.approx(p, rel=1e-9, abs=0)
    assert table["p_holm"].tolist() == pytest.approx(multipletests(p, method="holm")[1], abs=0)

    ranks = ranks_table(results, summary_table(results).data).data
    expected = friedmanchisquare(*np.array(right, float))
    assert ranks["friedman_statistic"][0] == pytest.approx(expected.statistic, rel=1e-9)
    assert ranks["friedman_p"][0] == pytest.approx(expected.pvalue, rel=1e-6, abs=0)
