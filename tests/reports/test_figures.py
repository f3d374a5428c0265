from itertools import combinations

import pytest
from matplotlib.text import Text

from reports import costs
from reports.figures import canvas
from reports.figures.gallery import painters
from reports.figures.pareto import Point, front, pareto_figure
from reports.tables.ranking import mcnemar_table
from reports.verdict.compare import compare
from tests.reports.synthetic import Row, grid


def overlaps(figure):
    """Pairs of texts that are drawn over each other."""
    drawn = []
    for text in figure.findobj(Text):
        text.draw = lambda _, text=text: drawn.append(text)
    figure.draw_without_rendering()
    boxes = {
        text: text.get_window_extent().padded(-0.5)
        for text in drawn
        if text.get_visible() and text.get_text()
    }
    assert len(boxes) > 3
    return [
        (a.get_text(), b.get_text())
        for a, b in combinations(boxes, 2)
        if boxes[a].overlaps(boxes[b])
    ]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([Row("a", settings={"rank": 1}), Row("b", settings={"rank": 2})], 40),
        (grid(12), 13),
        (grid(30), 3),
    ],
    ids=["2 configs", "12 configs", "30 configs"],
)
def test_no_text_overlaps_in_any_figure(results_of, rows, labels):
    names = [f"label {number}" for number in range(labels)]
    results = results_of(rows, labels=names, seeds=(1, 2), gpu=True)
    with canvas.styled():
        for name, paint in painters(results, compare(results), mcnemar_table(results)).items():
            assert overlaps(paint().figure) == [], name


@pytest.mark.parametrize("count", [12, 30])
def test_points_in_one_place_all_get_a_label(count):
    points = [Point(f"lora-r{number}", "lora", 10, 0.7) for number in range(count)]
    with canvas.styled():
        figure = pareto_figure(points, costs.TIME, "accuracy")
        assert len(figure.axes[0].texts) >= count
        assert overlaps(figure) == []


def test_names_of_close_points_do_not_swap_sides():
    points = [
        Point("full", "full", 58.3, 0.6515, 2.3, 0.0103),
        Point("lora-r4", "lora", 40.7, 0.6426, 0.8, 0.0092),
        Point("lora-r16", "lora", 40.3, 0.6506, 0.8, 0.0064),
        Point("svm", "tfidf_svm", 0.154, 0.4512, 0.01, 0.0),
    ]
    with canvas.styled():
        figure = pareto_figure(points, costs.TIME, "F1", (0.6215, 0.6515))
    heights = {text.get_text(): text.get_position()[1] for text in figure.axes[0].texts}
    assert heights["lora-r16"] > heights["lora-r4"]


def test_the_front_holds_what_nothing_beats():
    places = {
        "a": (1, 0.5),
        "b": (2, 0.7),
        "twin": (2, 0.7),
        "c": (3, 0.7),
        "d": (2, 0.6),
        "e": (9, 0.8),
    }
    points = [Point(name, "", *place) for name, place in places.items()]
    assert [point.name for point in front(points)] == ["a", "b", "twin", "e"]
    assert [point.name for point in front(points, higher_is_better=True)] == ["e"]
