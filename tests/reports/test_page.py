import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from reports.errors.analysis import analyse
from reports.errors.rules import read_rules
from reports.page.render import render_page
from reports.verdict.decide import decide
from tests.reports.synthetic import HOSTILE, Row


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page offline, and fails if it logs an error or asks for another file."""
    page = browser.new_page(offline=True)
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def go(path):
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert faults == []
    assert len([url for url in requests if not url.startswith("data:")]) == 1


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


def matches(page):
    return int(page.inner_text("#matches").split()[0].replace(",", ""))


def test_the_verdict_comes_first_and_every_figure_shows(visit, report):
    page = visit(report.page)
    assert page.inner_text("main").startswith(report.verdict.headline)
    assert "No finding." in page.inner_text("#verdict")
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == len(list(report.path.glob("figures/*.png")))
    assert min(widths) > 300
    assert page.locator("table.sortable").count() == len(report.tables)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_tables_sort_by_value_with_the_unmeasured_last(visit, report):
    page = visit(report.page)
    by_time = ["svm", "lora-r4", "lora-r16", "full"]
    for expected in (by_time, by_time[::-1]):
        page.click("#summary th:has-text('fit time') button")
        assert column(page, "summary", 1) == [*expected, "published"]


def test_the_browser_filters(visit, report):
    page = visit(report.page)
    everything = matches(page)
    page.click("#more")
    assert len(column(page, "browser", 1)) == 200

    page.select_option("[name=config]", label="svm")
    assert matches(page) == round(1000 * (1 - report.summary["accuracy"][3])) < everything
    page.select_option("[name=kind]", "disagreeing")
    assert matches(page) == report.tables["overlap"].data["disagreements"][3]

    page.select_option("[name=kind]", "shared")
    assert matches(page) == len(report.errors)
    page.select_option("[name=cause]", label="negation")
    page.select_option("[name=label]", label="neutral")
    expected = report.errors.query("cause == 'negation' and label == 'neutral'")["text"]
    assert sorted(column(page, "browser", 2)) == sorted(expected) != []
    page.fill("[name=search]", "no such text")
    assert matches(page) == 0


def test_markup_stays_text(visit, hostile_report):
    page = visit(hostile_report.page)
    assert page.locator("script").count() == 2
    assert page.locator("i").count() == 0
    assert column(page, "summary", 1) == HOSTILE
    assert set(column(page, "browser", 2)) == set(HOSTILE)


@pytest.mark.parametrize(
    ("text", "shown"), [("short", "5,000"), ("<" * 900, r"\d{3}")], ids=["short", "long"]
)
def test_many_errors_are_sampled_and_the_page_says_so(results_of, text, shown):
    results = results_of([Row("a", accuracy=0)], size=6000, texts=[text] * 6000, seeds=[1])
    analysis = analyse(results, results.finished, read_rules())
    html = render_page(results, decide(results), {}, {}, analysis)
    assert re.search(f"a random sample of {shown} of the 6,000 test rows", html)
    assert len(html.encode()) < 4_100_000
