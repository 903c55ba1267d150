import pytest

from vestige.api import Vestige


@pytest.fixture(params=["embedded", pytest.param("server", marks=pytest.mark.integration)])
def tracked(request: pytest.FixtureRequest) -> Vestige:
    """Versions 1 to 3, mirrored in each kind of MLflow."""
    if request.param == "embedded":
        return request.getfixturevalue("mirrored")
    request.getfixturevalue("mlflow_server")
    vestige = request.getfixturevalue("learned")
    vestige.mirror()
    return vestige
