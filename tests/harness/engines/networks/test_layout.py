"""The unpadded layers against torch's own, on each text alone."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from harness.engines.networks.layout import Layout
from harness.engines.networks.word_networks import BiLstmNetwork, Convolution, Table
from harness.methods.words import BiLstm

LENGTHS = [3, 1, 90, 2, 40, 7, 1, 3, 41, 5, 2, 4, 1, 6]


@pytest.fixture
def batch():
    torch.manual_seed(0)
    layout = Layout(np.arange(sum(LENGTHS)), np.array(LENGTHS), torch.device("cpu"))
    return torch.randn(sum(LENGTHS), 6, requires_grad=True), layout


def assert_same_function(found, expected, x):
    assert_close(found, expected)
    direction = torch.randn_like(found)
    assert_close(*(torch.autograd.grad(y, x, direction) for y in (found, expected)))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("width", [1, 3, 4, 5])
def test_a_pooled_convolution_is_torchs(batch, width):
    x, layout = batch
    ours, theirs = Convolution(6, 8, width), torch.nn.Conv1d(6, 8, width, padding="same")
    kernel = ours.dense.weight.view(8, width, 6).transpose(1, 2)
    theirs.load_state_dict({"weight": kernel, "bias": ours.dense.bias})
    expected = torch.stack([theirs(text.T).amax(1) for text in x.split(LENGTHS)])
    assert_same_function(layout.maximum(ours(x, layout)), expected, x)
    assert_close(layout.maximum(ours(x, layout).detach()), expected)


def test_the_bilstm_is_torchs(batch):
    x, layout = batch
    ours = BiLstmNetwork(BiLstm(hidden=5), Table(torch.zeros(1, 6), torch.zeros(0, 6)), 3, False)
    theirs = torch.nn.LSTM(6, 5, 2, bidirectional=True)
    theirs.load_state_dict(
        {
            name.replace("l0", f"l{depth}{suffix}"): weights
            for suffix, layers in (("", ours.forwards), ("_reverse", ours.backwards))
            for depth, lstm in enumerate(layers)
            for name, weights in lstm.state_dict().items()
        }
    )
    expected = torch.stack([theirs(text)[0].amax(0) for text in x.split(LENGTHS)])
    assert len(layout.directions[0].blocks) > 1
    assert_same_function(ours.eval().read(x, layout), expected, x)
