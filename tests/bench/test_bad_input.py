"""Bad input: one message and exit status 2, before any training and without a traceback."""

import shutil
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from harness.engines import staging
from harness.errors import InputError
from harness.methods.base import Task
from harness.methods.transformer import Lora
from harness.store.records import Hardware
from tests.commands import command, write_suite
from tests.sample import SAMPLE

SVM, FULL = "{method = 'tfidf_svm'}", "{method = 'full'}"


@pytest.fixture
def empty_hub(tmp_path):
    class NotFound(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), NotFound) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield hub_at(server.server_port, tmp_path)
        server.shutdown()


@pytest.fixture
def dead_hub(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield hub_at(closed.getsockname()[1], tmp_path)


def hub_at(port, tmp_path):
    return {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path / "hf")}


def refusal(tmp_path, *arguments, env=None):
    result = command("run", *arguments, "--out", tmp_path / "run", env=env)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    [message] = result.stderr.splitlines()
    assert not (tmp_path / "run" / "run.json").exists()
    return message


def test_a_misspelt_key(tmp_path):
    message = refusal(tmp_path, write_suite(tmp_path, ["{method = 'full', epoch = 1}"]))
    assert message == "Error: Unknown key 'epoch' in config 'full'. Did you mean 'epochs'?"


def test_a_missing_column(tmp_path):
    message = refusal(tmp_path, write_suite(tmp_path, [SVM]), "--set", "data.text=tweet")
    assert "'tweet'" in message
    assert "'text'" in message


def test_an_unknown_model_stops_the_run_before_the_first_config_trains(tmp_path, empty_hub):
    message = refusal(tmp_path, write_suite(tmp_path, [SVM, FULL], "no/such"), env=empty_hub)
    assert "'no/such'" in message
    assert "the hub has none of that name" in message


def test_a_hub_that_cannot_be_reached(tmp_path, dead_hub):
    assert "--data" in refusal(tmp_path, "lora_ranks", env=dead_hub)
    message = refusal(tmp_path, "lora_ranks", "--data", SAMPLE, env=dead_hub)
    assert "cannot be reached" in message
    assert "--set model=PATH" in message


def test_cuda_without_a_gpu(tmp_path):
    suite, no_gpu = write_suite(tmp_path, [SVM]), {"CUDA_VISIBLE_DEVICES": ""}
    assert "--device cpu" in refusal(tmp_path, suite, "--device", "cuda", env=no_gpu)


def test_a_folder_that_is_not_a_run_is_left_alone(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "thesis.txt").write_text("mine")
    assert "not a run folder" in refusal(tmp_path, write_suite(tmp_path, [SVM]))
    assert [file.name for file in (tmp_path / "run").iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize(
    ("settings", "damage", "message"),
    [
        ({"max_length": 511}, {}, "takes from 5 to 510 tokens"),
        ({"targets": ["qeury"]}, {}, "Did you mean 'query'"),
        ({"precision": "fp16"}, {}, "fp16 needs a GPU"),
        ({}, {"config.json": None}, "has no config.json"),
        ({}, {"model.safetensors": None}, "Cannot load"),
        ({}, {"model.safetensors": "cut short"}, "Cannot load"),
        ({}, {"tokenizer.json": None, "tokenizer_config.json": None}, "tokenizer"),
    ],
)
def test_a_model_that_cannot_train(tiny_model, tmp_path, settings, damage, message):
    model = shutil.copytree(tiny_model("roberta"), tmp_path / "model")
    for name, content in damage.items():
        (model / name).write_text(content) if content else (model / name).unlink()
    config = Lora(model=str(model), **settings)
    task = Task(
        rows_file=tmp_path,
        labels=["a", "b"],
        rows={"train": 9},
        source_rows={},
        hardware=Hardware(device="cpu", name="any", threads=1),
        cache=tmp_path,
    )
    with pytest.raises(InputError, match=message):
        staging.stage(config, task, staging.inspect(config, task))
