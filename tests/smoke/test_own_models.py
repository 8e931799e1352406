"""The matrix's `gate.models`. tests/loader/test_check.py runs one through a release."""

import json
from pathlib import Path

import pytest

from llamaship.config.project import load_project
from llamaship.errors import InputError, ShipError
from llamaship.smoke.own.models import model_checks


@pytest.fixture
def with_gate(folder, edit):
    def load(**gate):
        edit("wheels:", f"gate: {json.dumps(gate)}\nwheels:")
        return load_project(folder / "build_matrix.yaml")

    return load


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"repository": "a/b", "revision": "a" * 40}, "needs its revision and its sha256"),
        ({"revision": "a" * 40}, "a revision needs a repository"),
        ({"name": "taken"}, "duplicate name 'taken'"),
        ({}, "a.gguf, but there is no such file"),
    ],
)
def test_a_mistake_is_named(with_gate, keys, words):
    model = {"name": "ours", "file": "a.gguf"} | keys
    with pytest.raises(InputError, match=words):
        model_checks(with_gate(models=[model], checks=[{"name": "taken", "run": ["true"]}]))


@pytest.mark.parametrize("right_hash", [True, False])
def test_a_file_from_the_hub_must_have_its_hash(with_gate, project, model, right_hash):
    pin = project.model
    origin = {"repository": pin.repository, "revision": pin.revision, "file": "config.json"}
    sha256 = pin.files["config.json" if right_hash else "tokenizer.json"]
    ours = with_gate(models=[{"name": "ours", "sha256": sha256} | origin])
    if right_hash:
        (check,) = model_checks(ours)
        assert json.loads(Path(check.run[-1]).read_bytes())["model_type"] == "llama"
    else:
        with pytest.raises(ShipError, match=f"but build_matrix.yaml says {sha256}"):
            model_checks(ours)
