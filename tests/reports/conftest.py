import pytest

from reports.build import build_report
from reports.results import Results
from tests.reports.synthetic import HOSTILE, Row, rank_study, write_run


@pytest.fixture
def results_of(tmp_path):
    return lambda rows, **options: Results(write_run(tmp_path, rows, **options))


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    folder = write_run(
        tmp_path_factory.mktemp("run"), rank_study(), size=1000, margin=0.05, note="No finding."
    )
    return build_report(folder)


@pytest.fixture(scope="session")
def hostile_report(tmp_path_factory):
    """Every config name, label and text is syntax in some format."""
    rows = [Row(name, settings={"rank": 2**n}) for n, name in enumerate(HOSTILE)]
    rows[1].engine_note = HOSTILE[0]
    folder = write_run(
        tmp_path_factory.mktemp("hostile"),
        rows,
        seeds=(1, 2),
        labels=HOSTILE,
        size=40 * len(HOSTILE),
        texts=HOSTILE * 40,
        metric_labels=HOSTILE[3:5],
        note=" ".join(HOSTILE),
        floor=True,
        gpu=True,
    )
    return build_report(folder)
