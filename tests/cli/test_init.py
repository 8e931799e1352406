"""`llamaship init`, and the commands that read or write the pins that its project inherits."""

import json
import tomllib
from pathlib import Path

import pytest

from llamaship.ci import plan as planning
from llamaship.cli.commands import init, lock, reference
from llamaship.cli.main import main
from llamaship.config.project import load_project
from llamaship.errors import InputError
from llamaship.pipeline.pinning import Move
from llamaship.smoke.rules import rules_of

MATRIX = Path("build_matrix.yaml")


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # So no workflow is written, wherever this checkout is from. tests/ci/test_callers.py has them.
    monkeypatch.setattr("llamaship.ci.origin.DEFAULTS", tmp_path)


def files(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


def as_text(pin):
    return pin.model_dump_json(exclude_none=True)


def test_it_writes_a_short_matrix_and_the_sources_pin(ship, project):
    assert ship("init")[0] == 0
    assert files() == ["build_matrix.yaml", "pins/source.yaml"]
    assert len(MATRIX.read_text().splitlines()) <= 20
    new = load_project(MATRIX)
    assert (new.name, new.source, rules_of(new)) == (
        project.name,
        project.source,
        rules_of(project),
    )


def test_a_free_account_can_afford_its_full_release(ship):
    # "GitHub Actions billing": 2,000 minutes a month. Windows counts double, and macOS tenfold.
    rates = {"ubuntu": 1, "windows": 2, "macos": 10}
    ship("init")
    jobs = planning.plan(load_project(MATRIX), full=True)
    systems = [job.values.get("runner", "ubuntu").partition("-")[0] for job in jobs]
    billed = sum(job.cost.minutes * rates[os] for job, os in zip(jobs, systems, strict=True))
    assert billed < 2000 / 2


def test_the_name_the_platforms_and_the_gpus(ship):
    options = "--name acme --platform macos-arm64 --platform linux-x86_64 --gpu metal --gpu cu12"
    assert ship("init", *options.split())[0] == 0
    rows = json.loads(ship("list", "--json")[1])
    gpus = [(row["platform"], row["variant"]) for row in rows if row["backend"] != "cpu"]
    assert gpus == [("linux-x86_64", "cu12"), ("macos-arm64", "metal")]
    assert {row["platform"] for row in rows} == {"linux-x86_64", "macos-arm64"}
    assert load_project(MATRIX).name == "acme"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--name", "a\nsite: b"], "is not a name"),
        (["--name", ""], "is not a name"),
        (["--platform", "linux-x86-64"], "did you mean 'linux-x86_64'?"),
        (["--platform", "]\nsite: [b"], "there is no platform"),
        (["--gpu", "nvidia"], "there are vulkan, rocm7, cu11"),
        (["--gpu", "metal"], "metal needs --platform macos-arm64"),
        (["--git", "../fork"], "--git needs --pin"),
        (["--pin", "b7", "--branch", "main"], "either a target or --branch"),
        (["--llamaship", "acme/llamaship@main"], "is not OWNER/NAME@COMMIT"),
    ],
)
def test_a_bad_option_leaves_nothing(ship, options, words):
    status, _, errors = ship("init", *options)
    assert (status, words in errors, list(Path().iterdir())) == (2, True, [])


def test_the_pin_is_what_pinning_finds(ship, monkeypatch):
    def stand_in(project, target, options, _):
        changes = {"sdist": None, "git": options.git, "build": target}
        return Move(project.source.model_copy(update=changes), None, ["vision"], frozenset())

    monkeypatch.setattr(init, "resolve_pin", stand_in)
    status, output, _ = ship("init", "--pin", "b7", "--git", "../fork")
    source = load_project(MATRIX).source
    assert (status, source.git, source.build, "vision" in output) == (0, "../fork", "b7", True)


def test_a_pin_that_fails_takes_back_only_what_was_written(ship, monkeypatch):
    def stand_in(*_):
        raise InputError("cannot be released")

    monkeypatch.setattr(init, "resolve_pin", stand_in)
    assert (ship("init", "--pin", "b7")[0], list(Path().iterdir())) == (2, [])
    Path("pins").mkdir()
    Path("pins/ours.diff").touch()
    assert (ship("init", "--pin", "b7")[0], files()) == (2, ["pins/ours.diff"])


def test_lock_and_reference_write_only_into_the_project(ship, monkeypatch, project):
    solved = project.toolchains["qemu"].model_copy(update={"glibc": "2.99"})
    values = rules_of(project).model_reference.model_copy(update={"made_with": "a stand-in"})
    monkeypatch.setattr(lock, "solve_toolchain", lambda _: as_text(solved))
    monkeypatch.setattr(reference, "make_model_reference", lambda _: values)
    ship("init")
    keys = [ship("key")[1]]
    for command in (["lock", "qemu"], ["reference", "model"]):
        assert ship(*command)[0] == 0
        keys.append(ship("key")[1])
    assert files("pins") == ["model-reference.json", "source.yaml", "toolchain-qemu.yaml"]
    new = load_project(MATRIX)
    assert (new.toolchains["qemu"], rules_of(new).model_reference) == (solved, values)
    assert len(set(keys)) == 3


def test_the_key_follows_the_inherited_pins(ship, monkeypatch, tmp_path):
    ship("init")
    before = ship("key")[1]
    monkeypatch.setattr("llamaship.ci.install.BUILT_IN_PINS", tmp_path / "of another llamaship")
    assert ship("key")[1] != before


@pytest.mark.parametrize("has_pins", [True, False])
def test_the_jobs_get_the_projects_pins_and_what_was_solved(ship, monkeypatch, project, has_pins):
    solved = project.toolchains["macos-arm64"].model_copy(update={"specs": ("a stand-in",)})
    monkeypatch.setattr(planning, "solve_toolchain", lambda _: as_text(solved))
    ship("init", "--platform", "macos-arm64", "--platform", "linux-x86_64")
    if not has_pins:
        Path("pins/source.yaml").unlink()
        Path("pins").rmdir()
    assert ship("plan", "--pins", "job/pins")[0] == 0
    assert files("job/pins") == ["source.yaml", "toolchain-macos-arm64.yaml"]
    job = load_project(MATRIX.rename(Path("job") / MATRIX))
    assert (job.source, job.toolchains["macos-arm64"]) == (project.source, solved)
    assert job.toolchains["linux-x86_64"] == project.toolchains["linux-x86_64"]


def test_version(capsys, repository):
    version = tomllib.loads((repository / "pyproject.toml").read_text())["project"]["version"]
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"llamaship {version}\n"
