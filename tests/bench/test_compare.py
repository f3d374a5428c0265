"""Comparing real runs that differ."""

import json

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from tests.sample import SAMPLE


@pytest.fixture(scope="module")
def runs(tmp_path_factory, tiny_model):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "suite.toml").write_text(
        f"seeds = [1, 2]\ndata = {{source = '{SAMPLE}', max_train = 48, max_test = 30}}\n"
        f"[[config]]\nmethod = 'full'\nmodel = '{tiny_model()}'\nepochs = 1"
    )
    return [
        bench.run(
            folder / "suite.toml",
            out=folder / precision,
            set=f"precision={precision}",
            threads=threads,
            device="cpu",
            progress=False,
        )
        for threads, precision in [(1, "fp32"), (2, "bf16")]
    ]


def test_other_threads_and_another_precision(runs, tmp_path):
    result = bench.compare([run.path for run in runs], price={"1 thread": 3600}, out=tmp_path)
    one, two = (run.summary.iloc[0] for run in runs)
    rows = result.summary
    assert [device.rpartition(", ")[2] for device in rows["device"]] == ["1 thread", "2 threads"]
    assert rows["speedup"][1] == pytest.approx(one["epoch_s"] / two["epoch_s"])
    assert rows["speedup_low"][1] < rows["speedup"][1] < rows["speedup_high"][1]
    assert rows["trial_cost"][0] == pytest.approx(one["trial_s"])
    assert rows[["energy_j", "peak_device_bytes"]].isna().all(axis=None)
    assert "full: precision differs (fp32 in fp32, bf16 in bf16)." in result.notes


def test_the_command(runs, tmp_path):
    command = ["compare", *(str(run.path) for run in runs), "--out", tmp_path]
    shown = CliRunner().invoke(app, command, env={"COLUMNS": "80"}).stdout
    assert all(heading in shown for heading in ("speed-up", "host", "macro-F1"))
    rows = json.loads(CliRunner().invoke(app, [*command, "--format", "json"]).stdout)
    assert [row["precision"] for row in rows] == ["fp32", "bf16"]
