"""Made-up runs with the hashes that a gate needs."""

import pandas as pd

from harness.data.copies import text_keys
from harness.store.folder import TRIAL_FILE, write_record
from tests.reports.synthetic import Row, write_run


def gated_run(path, rows, train=("a train text",), **options):
    folder = write_run(path, rows, **options)
    fingerprint = folder.run().data
    texts = pd.concat(
        [pd.DataFrame({"split": "train", "text": list(train)}), folder.examples(fingerprint)]
    )
    hashes = texts[["split"]].assign(hash=text_keys(texts))
    hashes.to_parquet(folder.data_dir(fingerprint) / "hashes.parquet", index=False)
    return folder.path


def change_trials(folder, change):
    for config in folder.run().configs:
        for trial in folder.trials(config):
            change(trial)
            write_record(folder.trial_dir(trial.key) / TRIAL_FILE, trial)


ROWS = 1000
TRUTH = [row % 3 for row in range(ROWS)]


def wrong_on(count, start=0):
    """Predictions for TRUTH with exactly this many errors."""
    return [(label + (start <= row < start + count)) % 3 for row, label in enumerate(TRUTH)]


def erring(name, errors, start=0, **options):
    """A config with this many errors in each seed."""
    return Row(name, predicted=[wrong_on(count, start) for count in errors], **options)
