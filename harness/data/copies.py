"""Which rows are copies of one text."""

from hashlib import blake2b

import numpy as np
import pandas as pd

from harness.data.clean import STEPS


def text_keys(rows: pd.DataFrame) -> np.ndarray:
    """A 64-bit hash a row, the same for texts that differ in case, spaces, links or mentions."""
    texts = map(_normalised, rows["text"])
    if "pair" in rows:
        texts = map("{}\n{}".format, texts, map(_normalised, rows["pair"]))
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.fromiter(digests, dtype="S8", count=len(rows)).view("<u8")


def _normalised(text: str) -> str:
    text = text.casefold()
    if "://" in text or "www." in text:  # far faster than the search that it spares
        text = STEPS["mask_links"](text)
    return " ".join(STEPS["mask_mentions"](text).split())
