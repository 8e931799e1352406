"""Stand-ins for GitHub's own actions, which `act` would download. Each run is one step.

They follow
- the README of actions/checkout: a job gets the commit that started the run, and no other file;
- the READMEs of actions/upload-artifact and download-artifact: an artifact is a copy without file
  modes or hidden files, and a line that starts with ! leaves out what it matches;
- GitHub's "Dependency caching reference": a key is written once, `restore-keys` finds the newest
  cache whose key starts so, and actions/cache saves when a job has succeeded;
- the README of actions/attest: `subject-path` holds patterns, one a line.
"""

import fnmatch
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

SETTINGS = json.loads(os.environ["STAND_IN_SETTINGS"])
ARTIFACTS, CACHES = Path(SETTINGS["artifacts"]), Path(SETTINGS["caches"])
WORKSPACE = Path(os.environ["GITHUB_WORKSPACE"])


def given(name):
    return os.environ.get(f"INPUT_{name.upper()}", "")


def hand_on(variable, *lines):
    with open(os.environ[variable], "a") as file:
        file.writelines(f"{line}\n" for line in lines)


def paths():
    """The step's folder, and what it leaves out of that."""
    first, *others = given("path").splitlines() or [""]
    assert all(line.startswith("!") for line in others)
    return WORKSPACE / first.removesuffix("/*"), [str(WORKSPACE / line[1:]) for line in others]


def copy(source, destination, without=()):
    def ignore(folder, names):
        return [n for n in names if n[0] == "." or any(map(Path(folder, n).match, without))]

    if source.is_file():
        destination.mkdir(parents=True)
        shutil.copyfile(source, destination / source.name)
    else:
        options = {"copy_function": shutil.copyfile, "ignore": ignore, "dirs_exist_ok": True}
        shutil.copytree(source, destination, **options)


def checkout():
    path, _ = paths()
    if given("repository"):
        path.symlink_to(SETTINGS["repositories"][f"{given('repository')}@{given('ref')}"])
        return
    subprocess.run(["git", "clone", "-q", SETTINGS["project"], path], check=True)


def setup_python():
    job = SETTINGS["jobs"].get(os.environ["GITHUB_JOB"], {})
    hand_on("GITHUB_OUTPUT", f"python-path={SETTINGS['python']}/python")
    if given("update-environment") != "false":
        hand_on("GITHUB_PATH", SETTINGS["python"], *filter(None, [job.pop("PATH", None)]))
    hand_on("GITHUB_ENV", *(f"{name}={value}" for name, value in job.items()))


def upload_artifact():
    path, without = paths()
    if not (path.is_file() or any(path.glob("*"))):
        assert given("if-no-files-found") != "error", f"there is nothing in {path}"
        return
    if (artifact := ARTIFACTS / given("name")).exists():
        assert given("overwrite") == "true"
        shutil.rmtree(artifact)
    copy(path, artifact, without)


def download_artifact():
    path, _ = paths()
    names = [given("name")]
    if given("pattern"):
        names = fnmatch.filter(os.listdir(ARTIFACTS), given("pattern"))
    apart = len(names) > 1 and given("merge-multiple") != "true"
    for name in names:
        copy(ARTIFACTS / name, path / name if apart else path)


def restore():
    newest_first = sorted(CACHES.iterdir(), key=lambda folder: -folder.stat().st_ctime_ns)
    exact = [folder for folder in newest_first if folder.name == given("key")]
    start = given("restore-keys")
    similar = [folder for folder in newest_first if start and folder.name.startswith(start)]
    for folder in (exact + similar)[:1]:
        copy(folder, paths()[0])
        hand_on("GITHUB_OUTPUT", f"cache-hit={'true' if exact else 'false'}")


def save():
    path, without = paths()
    if path.exists() and not (CACHES / given("key")).exists():
        copy(path, CACHES / given("key"), without)


def attest():
    found = [file for line in given("subject-path").split() for file in WORKSPACE.glob(line)]
    assert found
    Path(SETTINGS["attested"]).write_text("\n".join(file.name for file in found))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
