import os
from functools import cache, partial
from pathlib import Path

import pytest

# Tiny models gain nothing from a second thread, and lose much when the machine is busy.
os.environ.setdefault("OMP_NUM_THREADS", "1")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Gives the folder of a tiny random model: tiny_model(family, **config)."""
    from harness.engines.random_model import save_tiny_model
    from tests.sample import POSTS

    @cache
    def make(family="bert", **config):
        folder = tmp_path_factory.mktemp(family)
        save_tiny_model(folder, POSTS["text"], family, **config)
        return folder

    return make


@pytest.fixture
def rig(tiny_model, tmp_path):
    """Gives an engine on a tiny model, in this process."""
    from tests.harness.engines.rig import Rig

    return partial(Rig, tiny_model, tmp_path)
