import pytest
import torch

import bench
from harness.measure.device import find_gpus
from harness.measure.host import cpu_hardware
from harness.measure.monitor import Monitor
from harness.measure.nvml import Gpu
from harness.store.folder import RunFolder
from tests.sample import SAMPLE

pytestmark = pytest.mark.gpu


def test_nvml_sees_a_known_allocation():
    hardware = cpu_hardware().model_copy(update={"device": "cuda"})
    torch.ones(1, device="cuda")
    torch.cuda.empty_cache()
    with Monitor(hardware, Gpu.find(find_gpus()[0]["uuid"])) as monitor:
        block = torch.empty(2**30, dtype=torch.uint8, device="cuda")
    usage, trace = monitor.summarize([])
    assert usage.memory_source.startswith("nvml")
    assert usage.peak_device_bytes - trace["device_bytes"][0] == pytest.approx(len(block), rel=0.02)


def test_out_of_memory_is_recorded_and_the_run_goes_on(tiny_model, tmp_path):
    torch.ones(1, device="cuda")
    model = tiny_model("bert", intermediate_size=2**18)
    (tmp_path / "suite.toml").write_text(f"""
        seeds = [1]
        data = {{source = '{SAMPLE}', max_validation = 9, max_test = 9}}
        defaults = {{model = '{model}', epochs = 1, engine = "stock", padding = "max_length"}}
        config = [
            {{name = "huge", method = "full", batch_size = 640, max_length = 512}},
            {{name = "small", method = "full", engine = "packed", padding = "dynamic"}},
        ]
    """)
    result = bench.run(tmp_path / "suite.toml", out=tmp_path / "run", progress=False)
    assert [(t.config, t.failure.cause) for t in result.failed] == [("huge", "out_of_memory")]
    folder = RunFolder(result.path)
    [small] = folder.trials(folder.run().configs[1])
    assert (small.status, small.details.engine, small.hardware.device) == ("ok", "packed", "cuda")
    assert small.usage.peak_device_bytes > small.usage.torch_reserved_bytes
    # This process holds the GPU too.
    assert small.usage.disturbed == ["Another process was using the GPU."]
