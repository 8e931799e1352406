"""action.yml, in another repository's job."""

import shlex
import shutil
import sys


def test_it_builds_once_and_then_takes_the_cache(use, caller, project, answers, model):
    matrix = str(caller / "build_matrix.yaml")
    first, _ = use(matrix=matrix)
    ask = shlex.join(["env", f"MODEL={model}", sys.executable, "-c", answers])
    second, log = use(f'echo "in $LLAMA_RUNTIME_DIR: $({ask})"', matrix=matrix)
    assert (first["cache-hit"], second["cache-hit"], "package" in log) == ("", "true", False)
    assert (second["cpu"], second["gpu"], second["status"]) == ("avx2", "", "passed")
    assert not list(use.caches.rglob("releases.json"))
    assert second["commit"] == project.source.commit
    assert log.endswith(f"in {second['runtime-dir']}: avx2\n")


def test_a_damaged_release_leaves_nothing(ship, dist, tmp_path):
    copy = shutil.copytree(dist, tmp_path / "dist")
    next(copy.glob("archives/*avx2*")).write_bytes(b"<html>")
    status, _, errors = ship("install", "--dist", copy, "--to", tmp_path / "out" / "runtime")
    assert (status, "is not the file that manifest.json lists" in errors) == (1, True)
    assert not list((tmp_path / "out").iterdir())
    assert ship("install", "--dist", dist, "--to", copy)[0] == 2
