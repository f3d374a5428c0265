import re
import shutil
import subprocess

import pytest

from harness.suite.load import load_suite
from reports.gate.baseline_file import read_baseline
from tests.sample import ROOT


def test_the_documented_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint")
    (workflow,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/gating.md").read_text(), re.S)
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_projects_baseline_gates_every_config_of_its_suite():
    suite, baseline = load_suite(ROOT / "ci/suite.toml"), read_baseline(ROOT / "ci/baseline.json")
    assert [config.name for config in baseline.configs] == [config.name for config in suite.configs]
