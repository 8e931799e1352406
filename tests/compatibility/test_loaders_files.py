"""What the loader of e63806e stored, in the hands of today's programs."""

import json
import shutil

import pytest

COMMAND = ["-m", "llama_runtime"]


@pytest.fixture
def stored(repository):
    folder = repository / "tests" / "data" / "released-e63806e"
    return lambda name: json.loads((folder / name).read_bytes())


def kinds(value, path=()):
    """The kind of each value, by its path. A list is known by its first entry."""
    if isinstance(value, list) and value:
        return kinds(value[0], (*path, 0))
    if isinstance(value, dict) and value:
        return {p: k for key, inner in value.items() for p, k in kinds(inner, (*path, key)).items()}
    return {path: type(value)}


def test_a_report_of_check_has_each_key_that_it_had(stored, user, model, tmp_path):
    old = stored("check.json")
    new = json.loads(user([*COMMAND, "check", model, "--json"], LLAMA_RUNTIME_CPU="avx2").stdout)
    # The machine is another.
    assert new.pop("host").keys() >= old.pop("host").keys()
    assert kinds(new).items() >= kinds(old).items()
    assert (new["format_version"], new["verdict"]) == (old["format_version"], old["verdict"])


def test_a_result_of_tune_is_followed(stored, user, tree, describe, tmp_path):
    def report():
        return json.loads(user([*COMMAND, "doctor", "--json"], LLAMA_RUNTIME_DIR=tree).stdout)

    describe("x64", rank=99)
    before, old = report(), stored("tuning.json")
    (result,) = old["machines"].values()
    assert (before["cpu"], result["cpu"]) == ("x64", "avx2")
    # A result is for one model of CPU and one core.
    old["machines"] = {before["host"]["cpu_model"]: result}
    core = json.loads((tree / "components" / "core.json").read_bytes())["core"]
    (folder := tmp_path / "xdg" / "llama-runtime" / "tuning").mkdir(parents=True)
    (folder / f"{core[:16]}.json").write_text(json.dumps(old))
    assert report()["cpu"] == "avx2"


def test_a_record_of_fetch_has_each_key_that_it_had(stored, user, dist, tmp_path):
    places = "--from", dist / "site", "--to", tmp_path / "fetched"
    user([*COMMAND, "fetch", *places, "--variant=x64", "--variant=avx2", "--layout=flat"])
    new = json.loads((tmp_path / "fetched" / "fetched.json").read_bytes())
    assert kinds(new).items() >= kinds(stored("fetched.json")).items()


def test_a_doctors_report_is_replayed(stored, ship, repository, tmp_path, monkeypatch):
    samples = repository / "tests" / "data" / "released-e63806e"
    monkeypatch.chdir(shutil.copytree(samples / "project", tmp_path / "project"))
    status, output, errors = ship("explain", "--report", samples / "doctor.json", "--json")
    assert status == 0, errors
    old, answer = stored("doctor.json"), json.loads(output)
    assert (answer["cpu"], answer["gpu"]) == (old["cpu"], old["gpu"])


def test_the_matrix_lists_what_it_did(stored, ship, repository):
    matrix = repository / "tests" / "data" / "released-e63806e" / "project" / "build_matrix.yaml"
    rows = json.loads(ship("list", "--json", "--matrix", matrix)[1])
    expected = stored("list.json")
    assert [{k: row[k] for k in old} for row, old in zip(rows, expected, strict=True)] == expected
