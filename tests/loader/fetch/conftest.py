import pytest

from support.fetching import Fetcher, SiteCopy


@pytest.fixture
def fetch(user, python, answers, tmp_path):
    return Fetcher(user, python, answers, tmp_path)


@pytest.fixture
def site(dist, tmp_path):
    return SiteCopy(dist, tmp_path / "site")
