"""Releases of stand-in files. Tests share them: copy one to change it."""

import pytest

from support.installers import write_public_index
from support.placeholders import write_placeholder_release


@pytest.fixture(scope="session")
def first(tmp_path_factory):
    return write_placeholder_release(tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="session")
def second(tmp_path_factory):
    return write_placeholder_release(tmp_path_factory.mktemp("second"), "0.2.0", {"x64": "passed"})


@pytest.fixture(scope="session")
def rebuilt(tmp_path_factory):
    """The first one's version, with other files."""
    return write_placeholder_release(tmp_path_factory.mktemp("rebuilt"), "0.1.0", {"x64": "passed"})


@pytest.fixture
def public(tmp_path, serve):
    return serve(write_public_index(tmp_path / "public"))
