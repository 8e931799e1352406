"""What the fixtures promise: the user's evidence stays as it is, and programs come from pins."""

import os
import shutil
import subprocess
import sys

import pytest

from llamaship.artifacts.stage import write_files
from llamaship.cache import folder_hashes
from support.selection import has_own_session

PLANTING = '''
import subprocess, sys
import pytest
from llamaship.cache import Cache
from llamaship.progress import Progress

PLANT = """
import sys
from llamaship.cache import Cache
from llamaship.progress import Progress
(Cache.of_user(Progress()).evidence / "avx2" / sys.argv[1]).write_text("planted")
"""

@pytest.fixture(scope="session")
def shared():
    subprocess.run([sys.executable, "-c", PLANT, "shared.json"], check=True)

@pytest.mark.parametrize("name", ["first.json", "second.json"])
def test_it_plants(shared, name):
    subprocess.run([sys.executable, "-c", PLANT, name], check=True)
    folder = Cache.of_user(Progress()).evidence / "avx2"
    assert {path.name for path in folder.iterdir()} == {"users.json", "shared.json", name}
    (folder / "users.json").write_text("changed")
'''


@pytest.mark.parametrize(
    ("variable", "evidence"), [("XDG_DATA_HOME", "llamaship/evidence"), ("LLAMASHIP_EVIDENCE", "")]
)
def test_a_planted_record_reaches_neither_the_user_nor_another_test(
    repository, tmp_path, variable, evidence
):
    users = tmp_path / "user"
    write_files(users / evidence, {"avx2/users.json": b"an earlier run"})
    before = folder_hashes(users)
    (tmp_path / "test_planting.py").write_text(PLANTING)
    ours = "LLAMASHIP_EVIDENCE", "PYTEST_ADDOPTS"
    env = {name: value for name, value in os.environ.items() if name not in ours}
    env |= {variable: str(users), "PYTHONPATH": str(repository / "tests")}
    plugin = "-p", "support.evidence", f"--basetemp={tmp_path / 'temp'}"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *plugin, "test_planting.py"],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout
    assert folder_hashes(users) == before


def test_a_real_record_goes_to_this_tests_own_copy(folder, ship, cache, pipeline, session_evidence):
    own = cache.evidence
    assert own not in (cache.root / "evidence", session_evidence)
    before = folder_hashes(own).keys()
    assert ship("audit", "--variant", "x64")[0] == 0
    added = folder_hashes(own).keys() - before
    assert added
    for other in (cache.root / "evidence", session_evidence):
        assert added.isdisjoint(folder_hashes(other))


def test_the_machines_own_programs_are_hidden(cache, request):
    if any(map(has_own_session, request.session.items)):
        pytest.skip("this run has tests that need the machine's programs")
    assert [name for name in ("make", "openssl", "perl") if shutil.which(name)] == []
    for name in ("cc", "g++", "nm", "cmake"):
        assert os.path.realpath(shutil.which(name)).startswith(str(cache.root))
