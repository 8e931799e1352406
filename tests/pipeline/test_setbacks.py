"""The gate's third question: is this release worse than the last one?"""

import dataclasses
import json

import pytest

from llamaship.artifacts.manifest import Scope
from llamaship.config.accepted import read_accepted, write_accepted
from llamaship.config.project import load_project
from llamaship.errors import InputError, ShipError
from llamaship.pipeline.accepting import with_setbacks
from llamaship.pipeline.setbacks import find_setbacks, require_no_setback
from llamaship.progress import Progress
from support.placeholders import write_placeholder_release

CASES = ["llama-f32/a", "arch-one", "arch-two", "backend-ops/ADD", "vision"]


@pytest.fixture
def last(tmp_path):
    """A project whose dist/ ran those cases, and had one trait."""
    dist = write_placeholder_release(tmp_path / "project", statuses={"x64": "passed"})
    manifest = json.loads((dist / "manifest.json").read_bytes())
    manifest |= {"gate_cases": CASES, "traits": {"old": "rounds"}}
    (dist / "manifest.json").write_text(json.dumps(manifest))
    return load_project(dist.parent / "build_matrix.yaml")


def setbacks(project, cases=CASES, traits=("old",), dist="dist"):
    scope = Scope(gate_cases=cases, traits=dict.fromkeys(traits, "rounds"))
    return find_setbacks(project, scope, project.root / dist, Progress())


def with_matrix(project, **keys):
    return dataclasses.replace(project, matrix=project.matrix.model_copy(update=keys))


def test_a_renamed_case_or_a_lost_trait_is_no_setback(last):
    renamed = [case.replace("two", "second") for case in CASES]
    assert setbacks(last, renamed, traits=()).lines == []


def test_more_of_one_kind_does_not_make_up_for_fewer_of_another(last):
    cases = [*CASES[:3], "vision", "arch-three", "arch-four"]
    assert setbacks(last, cases).lines == ["it runs 0 cases of operations, where 0.1.0 ran 1"]


def test_it_stops_until_it_is_accepted_and_a_loss_only_for_that_tree(last):
    worse = Scope(gate_cases=CASES[1:], traits={"new": "rounds more"})
    with pytest.raises(ShipError, match=r"(?s)it has new, .*0 cases of weight.*llamaship accept"):
        require_no_setback(last, worse, last.root / "dist", Progress())
    found = setbacks(last, CASES[1:], ["new"])
    reason = "no: 'model' of ours # minds"
    accepted = with_setbacks(read_accepted(last.root), found, last.source.tree, reason)
    write_accepted(last.root, accepted)
    assert read_accepted(last.root).traits == {"new": reason}
    assert setbacks(last, CASES[1:], ["new"]).lines == []
    moved = dataclasses.replace(last, source=last.source.model_copy(update={"tree": "1" * 40}))
    assert len(setbacks(moved, CASES[1:], ["new"]).lines) == 1


def test_a_release_for_an_older_binding_is_not_held_to_a_later_version(last):
    assert setbacks(with_matrix(last, version="0.0.9"), cases=[]).lines == []


def test_without_a_dist_the_last_release_is_the_sites(last, serve):
    project = with_matrix(last, site=serve(last.root / "dist" / "site"), version="0.2.0")
    assert len(setbacks(project, cases=[], traits=(), dist="none").lines) == 2
    empty = with_matrix(project, site=f"{project.matrix.site}/nothing")
    assert setbacks(empty, cases=[], dist="none").lines == []


def test_a_mistake_in_the_file_names_its_place(last):
    (last.root / "pins" / "accepted.yaml").write_text("format_version: 1\ntrait: {a: b}\n")
    with pytest.raises(InputError, match=r"accepted\.yaml:2:1: .*traits"):
        read_accepted(last.root)
