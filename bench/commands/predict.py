"""`bench predict`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import Progress

from bench.labelled import check_destination, write_rows
from harness.errors import InputError
from harness.predicting.saved import Plugins, SavedModel
from harness.predicting.sources import STANDARD_INPUT, Source, choose_columns, read_texts
from harness.store.folder import RunFolder
from harness.suite.overrides import as_list
from harness.suite.schema import Column
from reports.checks import check_run


def predict(
    run: str | Path,
    config: str,
    input: Source | None = None,
    *,
    text: Sequence[str] = (),
    pair: Sequence[str] = (),
    column: Column | Sequence[Column] = (),
    id: Column | None = None,
    lines: bool = False,
    set: Sequence[str] = (),
    out: str | Path | None = None,
    device: str = "auto",
    plugin: Plugins = (),
    progress: bool = True,
) -> pd.DataFrame:
    """Label new texts with a config's saved model. The arguments are the command's options.

    `input` is a file's path, a DataFrame, or a list of texts or of pairs. The result has a row for
    each of its rows: id, text, pair (for pairs), predicted, and score_LABEL where the method has
    scores. What reading left out or guessed is in its `attrs["notes"]`.
    """
    source = _source(input, as_list(text), as_list(pair))
    if out is not None:
        path = Path(source) if isinstance(source, str | Path) else None
        check_destination(Path(out), 0 if path and source == STANDARD_INPUT else path)
    folder = RunFolder(run)
    record = folder.run()
    check_run(record, folder.run_file)
    model = SavedModel(folder, record, config, device, plugin)
    asked = [column] if isinstance(column, str | int) else column
    try:
        texts = read_texts(
            source, choose_columns(record.suite.data, asked, id), lines, as_list(set)
        )
    except InputError as error:
        if re.search(r"\sdata\.(sheet|encoding|separator|quotes)\b", str(error)) and not set:
            raise InputError(f"{error} To predict, give it as --set data.KEY=VALUE.") from None
        raise

    rows, console = texts.rows, Console(stderr=True)
    quiet = not (progress and console.is_terminal)
    with Progress(console=console, transient=True, disable=quiet) as bar:
        task = bar.add_task("Predicting", total=len(rows))
        pairs = rows["pair"].tolist() if "pair" in rows else None
        prediction = model.predict(rows["text"].tolist(), pairs, lambda n: bar.advance(task, n))
    rows["predicted"] = np.array(record.labels)[prediction.labels]
    if prediction.scores is not None:
        names = [f"score_{label}" for label in record.labels]
        scores = pd.DataFrame(prediction.scores.astype(np.float32), rows.index, names)
        rows = pd.concat([rows, scores], axis=1)
    if out is not None:
        write_rows(rows, Path(out))
    rows.attrs = {"notes": texts.notes, "probabilities": model.method.gives_probabilities}
    return rows


def _source(input: Source | None, texts: Sequence[str], pairs: Sequence[str]) -> Source:
    if input is not None and not (texts or pairs):
        return input
    if input is not None or not texts:
        raise InputError("Give either a file to label (- for standard input), or --text.")
    if pairs and len(pairs) != len(texts):
        raise InputError("Give one --pair for each --text.")
    return list(zip(texts, pairs, strict=True)) if pairs else texts
