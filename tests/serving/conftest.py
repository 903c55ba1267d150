from collections.abc import Iterator
from pathlib import Path

import pytest

from serving.http_client import Client, serving


@pytest.fixture(scope="session")
def client(learned_folder: Path) -> Iterator[Client]:
    """For tests that leave the store as it is."""
    with serving(str(learned_folder)) as client:
        yield client
