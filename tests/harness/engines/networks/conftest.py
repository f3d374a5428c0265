import pytest

from tests.harness.engines.networks.trials import Trial, network_settings


@pytest.fixture
def trial(tmp_path, tiny_model):
    def make(kind, train, validation=None, **settings):
        settings = network_settings(kind, tiny_model) | settings
        return Trial(tmp_path, train=train, validation=validation, **settings)

    return make
