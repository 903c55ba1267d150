import pytest

from vestige.core.settings import ComputeSettings
from vestige.models.runtime import reproducible


@pytest.fixture(autouse=True)
def _seeded():
    with reproducible(0, ComputeSettings()):
        yield
