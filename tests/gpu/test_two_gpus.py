import pytest
import torch

import bench
from tests.commands import trials_of, write_suite

pytestmark = pytest.mark.gpu


def test_two_cards_share_a_sweep_and_do_not_disturb_each_other(tiny_model, tmp_path, capfd):
    if torch.cuda.device_count() < 2 or len({*map(torch.cuda.get_device_name, (0, 1))}) > 1:
        pytest.skip("needs two CUDA devices of one model")
    suite = write_suite(tmp_path, ["{method = 'full', epochs = 8}"], tiny_model(), seeds=range(4))
    assert not bench.run(suite, out=tmp_path / "run", device="cuda:0,cuda:1").failed
    lines = [line for line in capfd.readouterr().err.splitlines() if line.startswith("[")]
    assert {"on cuda:0" in line for line in lines} == {True, False}
    for line in lines:
        trial = trials_of(tmp_path / "run")["full"][int(line.split("seed ")[1][0])]
        assert trial.usage.memory_source.startswith("nvml")
        assert trial.usage.peak_device_bytes > trial.usage.torch_reserved_bytes
        # Earlier tests leave this process on the first card.
        if "on cuda:1" in line:
            assert "Another process was using the GPU." not in trial.usage.disturbed
    again = bench.run(suite, out=tmp_path / "run", device="cuda:0", dry_run=True)
    assert set(again.trials["status"]) == {"finished"}
