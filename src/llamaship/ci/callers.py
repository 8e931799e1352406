"""The workflows in a project's repository: short callers of llamaship's reusable ones."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

import jinja2

from llamaship.ci.origin import Origin, ask_git
from llamaship.config.defaults import MATRIX_FILE
from llamaship.config.project import Project
from llamaship.config.schema import BRANCH, Workflows
from llamaship.errors import InputError

CHECK = "llamaship-check.yml"
_FILES = CHECK, "llamaship-release.yml", "llamaship-pin.yml"
_FOLDER = ".github/workflows"
_TEMPLATES = Path(__file__).with_name("templates")


def repository_of(folder: Path) -> Path:
    """A folder that is in none yet is taken to become one."""
    folder = folder.resolve()
    return next((f for f in (folder, *folder.parents) if (f / ".git").exists()), folder)


def place_in_repository(file: Path, project_folder: Path) -> str:
    root = repository_of(project_folder)
    return (file.parent.resolve() / file.name).relative_to(root).as_posix()


def default_branch(folder: Path) -> str:
    """The remote's, or else the repository's only one, or else the usual one."""
    remote = ask_git(folder, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    branch = remote.removeprefix("origin/")
    if not branch and len(ask_git(folder, "for-each-ref", "refs/heads").splitlines()) <= 1:
        branch = ask_git(folder, "symbolic-ref", "--short", "HEAD")
    return branch if re.fullmatch(BRANCH, branch) else Workflows().branch


def callers(project: Project, origin: Callable[[], Origin]) -> dict[Path, str]:
    """llamaship's own repository calls the workflows beside them, and so needs no origin."""
    root = repository_of(project.root)
    matrix = PurePosixPath(place_in_repository(project.file, project.root))
    if matrix.name != MATRIX_FILE:
        raise InputError(f"the workflows read a matrix named {MATRIX_FILE}, not {matrix.name}")
    # Anything else could mean something in an expression or in a filter of paths.
    if not re.fullmatch(r"[\w ./-]+", str(matrix)):
        raise InputError(f"a workflow cannot name {matrix}; keep to letters, digits and . - _")
    is_llamaship = (root / _FOLDER / "matrix.yml").exists() and (root / "src/llamaship").is_dir()
    # GitHub's own expressions have the usual braces.
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    values = {
        "origin": None if is_llamaship else origin(),
        "matrix": matrix,
        "settings": project.matrix.workflows,
    }
    return {
        root / _FOLDER / name: templates.get_template(f"{name}.jinja").render(values)
        for name in _FILES
    }


def stale(wanted: Mapping[Path, str]) -> list[Path]:
    return [file for file, text in wanted.items() if _present(file) != text]


def require_ours(wanted: Mapping[Path, str]) -> None:
    """The first line says that llamaship wrote it, and for which matrix."""
    for file, text in wanted.items():
        if (found := _present(file)) and found.splitlines()[0] != text.splitlines()[0]:
            raise InputError(f"{file} was not written for this matrix; move it, or delete it")


def _present(file: Path) -> str | None:
    """Whatever line ends the checkout gave it."""
    return file.read_text("utf-8-sig", "replace") if file.exists() else None
