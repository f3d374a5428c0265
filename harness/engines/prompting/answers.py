"""The token sequences that count as each label, and from their odds to the labels'."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp, softmax

from harness.errors import InputError

Answer = tuple[int, ...]


class Answers:
    def __init__(
        self, words: list[str], tokens_of: Callable[[str], list[int]], unknown: int | None
    ) -> None:
        owners: dict[Answer, int] = {}
        for label, word in enumerate(words):
            # Asked for "positive", a model often says "Positive".
            spellings = (word, word.lower(), word.capitalize())
            found = [tuple(tokens_of(spelling)) for spelling in spellings if spelling]
            if not (usable := [answer for answer in found if answer and unknown not in answer]):
                raise InputError(f"The model cannot write {word!r}. Give another in label_words.")
            for answer in usable:
                if owners.setdefault(answer, label) != label:
                    raise InputError(
                        f"The model cannot tell {word!r} from {words[owners[answer]]!r}. "
                        "Give each label a word of its own in label_words."
                    )
        self.tokens = list(owners)
        self._labels = np.array(list(owners.values()))
        # By an answer's place: the place of the longest other answer that it starts with.
        places = {answer: place for place, answer in enumerate(owners)}
        self._stems = {
            place: places[answer[:end]]
            for answer, place in places.items()
            for end in range(1, len(answer))
            if answer[:end] in places
        }

    def probabilities(self, log_odds: np.ndarray) -> np.ndarray:
        """From the log-probability that the reply starts with each of `tokens`, a column each."""
        # A reply that starts with "10" starts with "1" too, and must not count for it.
        left = np.ones_like(log_odds)
        for place, stem in self._stems.items():
            left[:, stem] -= np.exp(log_odds[:, place] - log_odds[:, stem])
        own = log_odds + np.log(left.clip(min=1e-9))
        by_label = [
            logsumexp(own[:, self._labels == label], 1) for label in np.unique(self._labels)
        ]
        return softmax(np.stack(by_label, 1), axis=1)
