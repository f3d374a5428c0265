"""Run the command as a user would."""

import os
import subprocess
import sys

import pandas as pd

from harness.store.folder import RunFolder
from tests.sample import ROOT, SAMPLE


def start(*arguments, cwd=None, env=None, **options):
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "bench", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def command(*arguments, **options):
    process = start(*arguments, **options)
    stdout, stderr = process.communicate(timeout=600)
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def write_suite(folder, configs, model="none", seeds=(1,), data=SAMPLE):
    path = folder / "suite.toml"
    path.write_text(
        f"seeds = {list(seeds)}\n"
        f"data = {{source = '{data}'}}\n"
        f"defaults = {{model = '{model}', lr = 3e-3, epochs = 2, precision = 'fp32'}}\n"
        f"config = [{', '.join(configs)}]\n"
    )
    return path


def trials_of(run):
    folder = RunFolder(run)
    return {config.name: folder.trials(config) for config in folder.run().configs}


def predictions_of(run):
    folder = RunFolder(run)
    return pd.concat(
        {
            (name, trial.seed): folder.predictions(trial.key)
            for name, trials in trials_of(run).items()
            for trial in trials
        }
    )
