import signal
import socket
import sys
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from playwright.sync_api import expect

import bench
from harness.store.folder import RunFolder
from tests.commands import start, trials_of
from tests.reports import test_page

pytestmark = pytest.mark.filterwarnings("ignore:::gradio")

MARKUP = '<img src=x onerror="alert(1)"> </p><i>a</i> **b** ${1+1} {{7}} `c` &amp; $$d$$'


browser = test_page.browser


@pytest.fixture
def visit(browser):
    """Opens a page, blocks its requests for any other server, and fails if it made one."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    # What the page's own policy stops is no request, and shows as an error here.
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))

    def go(url):
        page.route(lambda other: not other.startswith(url), block)
        page.goto(url)
        return page

    def block(route):
        faults.append(route.request.url)
        route.abort()

    yield go
    page.close()
    assert faults == []


def card(page, name):
    return page.locator(".card", has=page.get_by_role("heading", name=name, exact=True))


def classify(page, *texts):
    boxes = page.get_by_role("textbox")
    expect(boxes).to_have_count(len(texts), timeout=30_000)  # they load after the page
    for box, text in zip(boxes.all(), texts, strict=True):
        box.fill(text)
    page.keyboard.press("Enter")


def test_the_page_shows_each_models_answer_and_draws_shared_errors(visit, trained, copied):
    record = (copied / "run.json").read_text()
    (copied / "run.json").write_text(record.replace('"name": "bayes"', '"name": "<i>b</i>"'))
    with bench.demo(copied, port=0) as demo:
        page = visit(demo.url)
        expect(page.locator("#notes")).to_contain_text("--plugin long.py", timeout=30_000)
        text = "@ann I love this phone https://t.co/x"
        classify(page, text)
        expect(card(page, "svm").locator(".cleaned")).to_have_text("love phone")
        expect(card(page, "svm")).to_contain_text("not probabilities")
        expect(card(page, "svm").locator(".latency")).to_contain_text("s on CPU")
        row, bayes = bench.predict(trained, "bayes", [text]).iloc[0], card(page, "<i>b</i>")
        expect(bayes.locator(".label")).to_have_text(row["predicted"])
        expect(bayes.locator(".figure")).to_have_text([f"{score:.1%}" for score in row.iloc[3:]])

        classify(page, MARKUP)
        expect(bayes.locator(".cleaned")).to_have_text(MARKUP)
        assert page.locator("#result img, #result i").count() == 0

        page.get_by_role("button", name="Draw a shared error").click()
        truth = page.inner_text(".truth")
        errors = RunFolder(trained).examples(RunFolder(trained).run().data).query("split == 'test'")
        for name in ("svm", "bayes"):
            errors = errors[bench.predict(trained, name, errors)["predicted"] != errors["label"]]
        expect(page.locator(".drawn")).to_contain_text(f"One of {len(errors)} shared errors")
        drawn = errors[errors["text"] == page.get_by_role("textbox").input_value()]
        assert truth in drawn["label"].tolist()
        assert truth not in page.locator(".card .label").all_text_contents()

        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.goto("about:blank")


def test_a_pair_has_two_boxes(visit, trained_on_pairs):
    with bench.demo(trained_on_pairs, port=0) as demo:
        page = visit(demo.url)
        expect(page.get_by_role("textbox")).to_have_count(2, timeout=30_000)
        classify(page, "Well", "hate awful")
        expect(page.locator(".cleaned")).to_have_text(["Well", "hate awful"])
        expect(page.locator(".card .label")).to_have_text("negative")
        page.goto("about:blank")


def test_the_server_stays_local_and_serves_no_file_whatever_the_environment(copied, monkeypatch):
    monkeypatch.setenv("GRADIO_SERVER_NAME", "127.0.0.2")
    monkeypatch.setenv("GRADIO_ALLOWED_PATHS", str(copied))
    with bench.demo(copied, only="svm", port=0) as demo, httpx.Client(trust_env=False) as client:
        assert (demo.models, demo.notes) == (["svm"], [])
        port = urlsplit(demo.url).port
        listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
        assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
        assert client.get(f"{demo.url}config").json()["analytics_enabled"] is False
        assert client.get(f"{demo.url}gradio_api/file={copied}/run.json").status_code == 404
        assert client.post(f"{demo.url}gradio_api/upload", files={"files": b"a"}).status_code == 404
        assert client.get(demo.url, headers={"Host": "other.invalid"}).status_code == 400
        with pytest.raises(bench.InputError, match=f"Cannot use port {port}"):
            bench.demo(copied, port=port)
    socket.create_server(("127.0.0.1", port)).close()  # free again


def test_a_damaged_model_hides_no_other(trained, copied):
    folder = RunFolder(copied)
    (folder.model_dir(trials_of(copied)["svm"][0].key) / "model.json").write_text("{")
    with bench.demo(copied, port=0, plugin=trained.parent / "long.py") as demo:
        assert demo.models == ["bayes", "long"]
        assert [note.partition(":")[0] for note in demo.notes] == ["'svm'"]
    with pytest.raises(bench.InputError, match="No model can be shown"):
        bench.demo(copied, port=0, only="svm")


def test_without_gradio_the_extra_is_named(trained, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    with pytest.raises(bench.InputError, match=r"finetune-bench\[demo\]"):
        bench.demo(trained)


def test_the_command_serves_until_it_is_stopped(trained):
    with start("demo", trained, "--port", 0, "--only", "bayes") as process:
        try:
            url = process.stdout.readline().split()[3]
            assert httpx.get(url, trust_env=False).status_code == 200
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=30)[1] == ""
