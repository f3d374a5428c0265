"""The rows that the page's error browser shows, cut down to keep the page small."""

from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from reports.errors.analysis import Analysis, whole_texts

MOST_ROWS = 5000
_MOST_CHARACTERS = 600
_MOST_BYTES = 4_000_000


def browser_data(analysis: Analysis) -> dict[str, Any]:
    """`json`, safe inside a script element, has `shown` of the `total` rows with an error."""
    results = analysis.results
    with_error = np.flatnonzero((analysis.predicted != results.truth).any(0))
    sample = np.random.default_rng(0).permutation(with_error)[:MOST_ROWS]
    while len((text := _as_json(analysis, np.sort(sample))).encode()) > _MOST_BYTES and sample.size:
        sample = sample[: len(sample) * 3 // 4]
    return {"json": text, "shown": len(sample), "total": len(with_error)}


def _as_json(analysis: Analysis, rows: np.ndarray) -> str:
    results = analysis.results
    examples = results.test.iloc[rows]
    none = np.zeros(len(results.truth), bool)
    disagrees = np.array([analysis.disagreements.get(config, none) for config in analysis.configs])
    data = {
        "labels": results.labels,
        "configs": [config.name for config in analysis.configs],
        "causes": analysis.causes,
        "id": examples["id"].tolist(),
        "text": [_cut(text) for text in whole_texts(examples)],
        "label": results.truth[rows].tolist(),
        "cause": analysis.cause[rows].tolist(),
        "predicted": analysis.predicted[:, rows].T.tolist(),
        "suspect": analysis.likely_label_error[rows].astype(int).tolist(),
        "disagreeing": [np.flatnonzero(row).tolist() for row in disagrees[:, rows].T],
    }
    return htmlsafe_json_dumps(data, ensure_ascii=False, separators=(",", ":"))


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
