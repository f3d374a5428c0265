"""Whether a saved model still answers as it did, once the code that runs it has changed."""

from collections.abc import Callable
from importlib.metadata import version

import numpy as np

from harness.data.examples import Examples
from harness.methods.base import Method, Prediction
from harness.store.folder import RunFolder
from harness.store.records import Run, Trial

_CHECKED_ROWS = 64


def what_changed(trial: Trial, method: Method, plugin_digest: str | None) -> list[str]:
    now = {"method revision": str(method.revision)} | {
        library: version(library) for library in method.libraries
    }
    changed = [
        f"{name} {then}, now {now[name]}"
        for name, then in trial.versions.items()
        if now.get(name, then) != then
    ]
    return changed + (
        ["the plug-in's code"] if plugin_digest != trial.inputs.get("plug-in") else []
    )


def answers_as_stored(
    predict: Callable[[Examples], Prediction],
    folder: RunFolder,
    run: Run,
    trial: Trial,
    rounds: bool,
) -> bool:
    """On test rows from all over the split. `rounds` allows for another device's arithmetic."""
    examples, stored = (
        rows[rows["split"] == "test"].iloc[:: (rows["split"] == "test").sum() // _CHECKED_ROWS + 1]
        for rows in (folder.examples(run.data), folder.predictions(trial.key))
    )
    pairs = examples["pair"].tolist() if "pair" in examples else None
    given = predict(Examples.unlabelled(examples["text"].tolist(), pairs))
    scores = stored.filter(regex="^score_").to_numpy()
    if given.scores is not None and scores.size:
        return bool(np.abs(given.scores - scores).mean() <= (0.01 if rounds else 1e-4))
    other_labels = np.array(run.labels)[given.labels] != stored["predicted"].to_numpy()
    return bool(other_labels.mean() <= (0.05 if rounds else 0))
