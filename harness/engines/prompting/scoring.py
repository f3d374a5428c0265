"""How likely a language model is to reply to each prompt with each answer."""

from collections.abc import Iterator
from copy import deepcopy
from inspect import signature
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel
from torch.nn.utils.rnn import pad_sequence

from harness.engines.packed.attention import KERNELS
from harness.engines.prompting.answers import Answer

# Each branch holds its own copy of a batch's keys and values.
_BRANCHES_AT_ONCE = 4


class _Pass(NamedTuple):
    logits: Tensor
    cache: Any


class _Encoded(NamedTuple):
    states: Tensor
    mask: Tensor


_Batch = tuple[list[int], _Pass, _Encoded | None]
"""Its rows, and the pass that gives the logits of each reply's first token."""


def cache_argument(model_class: Any) -> str:
    """Its name differs between versions of transformers, and a model ignores an unknown one."""
    parameters = signature(model_class.forward).parameters
    return next((name for name in ("cache", "past_key_values") if name in parameters), "")


@torch.inference_mode()
def log_odds(
    model: Any, prompts: list[list[int]], answers: list[Answer], batch_size: int
) -> np.ndarray:
    """The log-probability that the reply starts with each answer: a row a prompt."""
    found = np.empty((len(prompts), len(answers)))
    read = _read_by_encoder if model.config.is_encoder_decoder else _read_by_decoder
    with sdpa_kernel(KERNELS):
        for rows, first, encoded in read(model, prompts, batch_size):
            found[rows] = _of_answers(model, first, encoded, answers).cpu().numpy()
    return found


def _read_by_decoder(model: Any, prompts: list[list[int]], size: int) -> Iterator[_Batch]:
    """In rows of one length: padding after the shared start would upset a sliding window."""
    shared = _shared_start(prompts) if prompts[1:] else []
    start = _decode(model, [shared], None).cache if shared else None
    for _, alike in groupby(_longest_first(prompts), lambda row: len(prompts[row])):
        for rows in _in_batches(list(alike), size):
            cache = _repeated(start, 1, len(rows), model.device) if shared else None
            yield rows, _decode(model, [prompts[row][len(shared) :] for row in rows], cache), None


def _read_by_encoder(model: Any, prompts: list[list[int]], size: int) -> Iterator[_Batch]:
    for rows in _in_batches(_longest_first(prompts), size):
        tokens = [torch.tensor(prompts[row]) for row in rows]
        ids = pad_sequence(tokens, batch_first=True, padding_value=-1).to(model.device)
        mask = (ids >= 0).long()
        encoded = _Encoded(model.get_encoder()(ids * mask, attention_mask=mask)[0], mask)
        begin = [[model.config.decoder_start_token_id]] * len(rows)
        yield rows, _decode(model, begin, None, encoded), encoded


def _shared_start(prompts: list[list[int]]) -> list[int]:
    """What a decoder need read only once. It leaves each row a token, to get its logits from."""
    first, last = min(prompts), max(prompts)
    return first[: next((at for at, token in enumerate(first) if token != last[at]), -1)]


def _longest_first(prompts: list[list[int]]) -> list[int]:
    """Then what runs out of memory does so at once."""
    return sorted(range(len(prompts)), key=lambda row: -len(prompts[row]))


def _in_batches(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _of_answers(
    model: Any, first: _Pass, encoded: _Encoded | None, answers: list[Answer]
) -> Tensor:
    scores = _log_softmax(first.logits[:, -1])[:, [answer[0] for answer in answers]]
    rows, waiting = len(scores), {at: answer for at, answer in enumerate(answers) if answer[1:]}
    for some in _in_batches(_branches(answers), _BRANCHES_AT_ONCE):
        width = max(map(len, some))
        # What follows a token cannot change its logits, so any token will do to pad.
        tokens = [[*branch, *branch[-1:] * (width - len(branch))] for branch in some] * rows
        cache = _repeated(first.cache, rows, len(some), model.device)
        states = encoded and _Encoded(*(part.repeat_interleave(len(some), 0) for part in encoded))
        logits = _decode(model, tokens, cache, states, keep=width).logits.unflatten(0, (rows, -1))
        for place, branch in enumerate(some):
            odds = _log_softmax(logits[:, place, : len(branch)])
            for at, answer in list(waiting.items()):
                if answer[:-1] == branch[: len(answer) - 1]:
                    scores[:, at] += odds[:, range(len(answer) - 1), list(answer[1:])].sum(1)
                    del waiting[at]
    return scores


def _branches(answers: list[Answer]) -> list[Answer]:
    """The fewest sequences to feed, so that every answer's later tokens get their logits."""
    fed = sorted({answer[:-1] for answer in answers} - {()})
    return sorted((one for one, after in pairwise([*fed, ()]) if after[: len(one)] != one), key=len)


def _decode(
    model: Any, tokens: list[list[int]], cache: Any, encoded: _Encoded | None = None, keep: int = 1
) -> _Pass:
    """With logits for the last `keep` of the tokens alone."""
    ids, name = torch.tensor(tokens, device=model.device), cache_argument(type(model))
    inputs = (
        {"input_ids": ids, "logits_to_keep": keep}
        if encoded is None
        else {
            "decoder_input_ids": ids,
            "encoder_outputs": (encoded.states,),
            "attention_mask": encoded.mask,
        }
    )
    output = model(**inputs, **{name: cache}, use_cache=True)
    return _Pass(output.logits, output[name])


def _repeated(cache: Any, rows: int, times: int, device: torch.device) -> Any:
    """A copy with each row several times, since a pass extends the cache that it is given."""
    copy = deepcopy(cache)
    copy.reorder_cache(torch.arange(rows, device=device).repeat_interleave(times))
    return copy


def _log_softmax(logits: Tensor) -> Tensor:
    return logits.float().log_softmax(-1)
