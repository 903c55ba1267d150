import pytest

from fixtures.stores import champion_scores, copy_of, store_of


@pytest.fixture(scope="session")
def abc(tmp_path_factory):
    """Shared by many tests, so it is only ever read or copied."""
    return store_of(tmp_path_factory.mktemp("abc"), "a", "b", "c")


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("ca"), "c", "a")


@pytest.fixture(scope="session")
def without_b(ca):
    return champion_scores(ca)


@pytest.fixture
def vestige(abc, tmp_path):
    return copy_of(abc, tmp_path / "store")
