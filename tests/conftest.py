from pathlib import Path

import pytest
from hypothesis import settings

from llamaship.cli.main import main
from llamaship.config.project import load_project

# Some of these import each other.
pytest.register_assert_rewrite("support")
pytest_plugins = [
    "support.act",
    "support.evidence",
    "support.explaining",
    "support.gpus",
    "support.other_systems",
    "support.platforms",
    "support.programs",
    "support.projects",
    "support.runtime",
    "support.selection",
    "support.sites",
    "support.workflows",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def project(repository):
    return load_project(repository / "build_matrix.yaml")


@pytest.fixture(autouse=True)
def _no_job_summary(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.fixture
def edit(folder):
    def replace(old, new, file="build_matrix.yaml"):
        text = (folder / file).read_text(encoding="utf-8")
        assert old in text
        (folder / file).write_text(text.replace(old, new, 1), encoding="utf-8")

    return replace


@pytest.fixture
def ship(capsys):
    """Runs the command line; returns (exit status, output, errors)."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def local_git(monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    # The same commits in each run, so that the cache does not grow.
    for role in ("AUTHOR", "COMMITTER"):
        for key, value in (("NAME", "Test"), ("EMAIL", "t@example.com"), ("DATE", "@0 +0000")):
            monkeypatch.setenv(f"GIT_{role}_{key}", value)
