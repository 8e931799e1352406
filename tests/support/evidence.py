"""Keeps the tests' records out of the user's evidence, and each test's apart from the others'.

A recorded failure stands against a module's bytes, so one that a test planted would stop the
user's next release. The session starts from a copy of the user's records, which spares it the gate
runs of an earlier `nox`. Each test in turn starts from a copy of the session's.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from llamaship.cache import Cache, locked
from llamaship.progress import Progress


def copy_records(source, destination):
    # Another process may be adding a record: os.walk passes over a folder that has just gone.
    for folder, _, names in os.walk(source):
        target = destination / Path(folder).relative_to(source)
        for name in names:
            if name.endswith(".json"):
                target.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(Path(folder, name), target / name)


@pytest.fixture(scope="session")
def once(request, tmp_path_factory):
    """Returns a folder that `make` filled once for all the workers of this run."""
    root = tmp_path_factory.getbasetemp()
    if hasattr(request.config, "workerinput"):
        root = root.parent

    def folder(name, make):
        with locked(root / f"{name}.lock", Progress(), name):
            if not (root / f"{name}.done").exists():
                make(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return folder


@pytest.fixture(scope="session", autouse=True)
def session_evidence(once):
    """Where the fixtures that several tests share keep their records."""
    users = Cache.of_user(Progress()).evidence
    folder = once("evidence", lambda new: copy_records(users, new))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLAMASHIP_EVIDENCE", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def _own_evidence(request, session_evidence):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("unit"):
            copy_records(session_evidence, Path(folder))
        patch.setenv("LLAMASHIP_EVIDENCE", folder)
        yield
