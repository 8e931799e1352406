"""Holds the code to public-surface.txt: nothing listed is lost, and nothing public is unlisted."""

import json
import re
from pathlib import Path

import pytest

from compatibility import surface
from llamaship.builder.abi.difference import Change
from llamaship.builder.sdk.linking import linking_files
from llamaship.cli.commands import pin
from llamaship.pipeline.pinning import Move
from support.placeholders import write_placeholder_release

FILE = Path(__file__).with_name("public-surface.txt")


def listed(section):
    lines = re.search(rf"(?ms)^\[{re.escape(section)}\]$(.*?)(^\[|\Z)", FILE.read_text())[1]
    return {line for line in lines.splitlines() if line and not line.startswith("#")}


def assert_listed(section, lines):
    found = set(lines)
    lost = [f"lost or changed: {line}" for line in sorted(listed(section) - found)]
    new = [f"not listed: {line}" for line in sorted(found - listed(section))]
    assert not lost + new, "\n".join([f"[{section}] of {FILE.name}:", *lost, *new])


@pytest.mark.parametrize(
    ("section", "find"),
    [
        ("commands", surface.commands),
        ("variables", surface.variables),
        ("python", surface.python_names),
        ("lrt.h", surface.header),
        ("recipe options", surface.recipe_options),
    ],
)
def test_the_source(section, find):
    assert_listed(section, find())


def test_other_programs_variables_are_still_named():
    assert listed("variables of other programs") - surface.names_in_capitals() == set()


def test_cmake_and_pkg_config(project):
    assert_listed("linking", surface.linking(linking_files(project.for_platform("linux-x86_64"))))


def test_the_action_and_the_workflow(repository):
    assert_listed("github", surface.workflows(repository))


@pytest.fixture
def pin_move(released, ship, monkeypatch):
    """With a stand-in for the part that needs a compiler."""
    change = Change(name="llama_free", text="is removed", breaks=True)
    monkeypatch.setattr(
        pin, "resolve_pin", lambda project, *_: Move(project.source, [change], [], frozenset())
    )
    return json.loads(ship("pin", "a-tag", "--dry-run", "--json")[1])


def test_json_keys(released, ship, loader, pin_move, tmp_path):
    dist = write_placeholder_release(tmp_path / "today", statuses={"x64": "passed"})
    manifest = json.loads((dist / "manifest.json").read_bytes())
    catalog = json.loads((dist / "site" / "releases.json").read_bytes())
    places = "--from", released / "site", "--to", tmp_path / "new"
    fetch = loader("fetch", *places, "--variant", "x64", "--json")
    explain = ship("explain", "--report", released / "doctor.json", "--json")[1]
    documents = {
        "llamaship list": json.loads(ship("list", "--json")[1]),
        "llamaship explain": json.loads(explain),
        "llamaship pin": pin_move,
        "llamaship pin, a change": pin_move["changes"],
        "llamaship plan": json.loads(ship("plan")[1]),
        "llama-runtime fetch": json.loads(fetch),
        "fetched.json": json.loads((tmp_path / "new" / "fetched.json").read_bytes()),
        "manifest.json": manifest,
        "manifest.json, a variant": manifest["variants"],
        "manifest.json, a part": manifest["parts"],
        "manifest.json, a package": manifest["packages"],
        "manifest.json, a file": manifest["files"],
        "releases.json": catalog,
        "releases.json, a release": catalog["releases"],
        "releases.json, a wheel": catalog["releases"][0]["wheels"],
        "releases.json, a flat archive": catalog["releases"][0]["flat"],
    }
    assert_listed("json", surface.json_keys(documents))


def test_the_json_keys_that_take_a_real_runtime(machine, tmp_path):
    def report(*arguments):
        done = machine(["-m", "llama_runtime", *arguments, "--json"], "cu12", "8.6:A10")
        return json.loads(done.stdout)

    (binding := tmp_path / "binding.py").write_text(
        'import ctypes; ctypes.CDLL("libllama.so").llama_log_set.restype = None'
    )
    doctor = report("doctor")
    documents = {
        "llama-runtime doctor": doctor,
        "llama-runtime doctor, host": doctor["host"],
        "llama-runtime doctor, a card": doctor["host"]["gpus"],
        "llama-runtime check-binding": report("check-binding", binding),
    }
    assert_listed("json of a runtime", surface.json_keys(documents))
