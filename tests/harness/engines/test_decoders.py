import numpy as np
import pytest
from torch.testing import assert_close

from harness.data.examples import Examples
from harness.engines.model import load_tokenizer
from harness.engines.tokens import tokenize
from harness.methods.transformer import Full

TEXTS = ["so good", "so good</s>", "so </s> good and the", "</s>", "", "the " * 30, "good</s></s>"]


@pytest.mark.parametrize("head", ["own", "dense"])
def test_batched_predictions_equal_single_ones(rig, decoder, head):
    stock = rig("stock", folder=decoder, head=head)
    assert stock.tokenizer.pad_token == "</s>"
    logits = stock.logits_of
    single = np.concatenate([logits([text]) for text in TEXTS])
    assert_close(logits(TEXTS), single, atol=1e-5, rtol=0)
    # The head reads past an end token in the middle of a text.
    assert np.abs(logits(["so </s> good"]) - logits(["so </s> the"])).max() > 1e-3


def test_a_decoder_can_tell_where_the_second_text_of_a_pair_starts(decoder):
    tokenizer = load_tokenizer(decoder)
    pairs = Examples.unlabelled(["so good", "so"], ["the", "good the"])
    tokens = tokenize(tokenizer, pairs, Full(model="any"))
    spelt = [tokenizer.decode(tokens[row]["input_ids"]) for row in (0, 1)]
    assert spelt == ["so good </s> the", "so </s> good the"]
