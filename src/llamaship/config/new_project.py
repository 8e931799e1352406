"""What `llamaship init` writes: a matrix that inherits the built-in one, and the source's pin."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from llamaship.config.checks import check_release_name
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.document import Document, suggestion
from llamaship.config.inheritance import BUILT_IN
from llamaship.config.pin_files import BUILT_IN_PINS, SOURCE_FILE
from llamaship.config.schema import Matrix, Workflows
from llamaship.errors import InputError

# With no GPU, their release fits the minutes of a free account's private repository.
USUAL_PLATFORMS = "linux-x86_64", "linux-aarch64", "windows-x86_64"

_MATRIX = """\
# It says only what differs from llamaship's own matrix. `llamaship list --resolved` prints it all.
format_version: 1
extends: {built_in}

name: {name}
version: 0.1.0

# Built in: {all_platforms}
platforms: [{platforms}]

# Built in: {all_gpus}
gpu_variants: [{gpus}]

# With `release_on: merge`, a new version on this branch is released without a tag.
workflows: {{branch: {branch}, release_on: {release_on}}}
"""


def matrix_text(
    name: str, platforms: Sequence[str], gpus: Sequence[str], workflows: Workflows
) -> str:
    check_release_name(name)
    built_in = Document(DEFAULTS / MATRIX_FILE).validate(Matrix)
    all_platforms = [platform.name for platform in built_in.platforms]
    all_gpus = {variant.name: variant.platforms for variant in built_in.gpu_variants}
    platforms = platforms or [usual for usual in USUAL_PLATFORMS if usual in all_platforms]
    _check_known("platform", platforms, all_platforms)
    _check_known("GPU variant", gpus, all_gpus)
    for gpu in gpus:
        if set(all_gpus[gpu]).isdisjoint(platforms):
            raise InputError(f"{gpu} needs --platform {' or '.join(all_gpus[gpu])}")
    return _MATRIX.format(
        built_in=BUILT_IN,
        name=name,
        all_platforms=", ".join(all_platforms),
        platforms=", ".join(dict.fromkeys(platforms)),
        all_gpus=", ".join(all_gpus),
        gpus=", ".join(dict.fromkeys(gpus)),
        branch=workflows.branch,
        release_on=workflows.release_on,
    )


def _check_known(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f"; there are {', '.join(known)}"
            raise InputError(f"there is no {kind} {name[:100]!r}{hint}")


@contextmanager
def new_project(folder: Path, matrix: str) -> Iterator[list[Path]]:
    """Yields the files that it wrote. If the block fails they go, so that `init` can run again."""
    pins = folder / "pins"
    files = {
        folder / MATRIX_FILE: matrix.encode(),
        pins / SOURCE_FILE: (BUILT_IN_PINS / SOURCE_FILE).read_bytes(),
    }
    if taken := [str(file) for file in files if file.exists()]:
        raise InputError(f"init would overwrite {', '.join(taken)}; nothing was written")
    with ExitStack() as undo:
        if not pins.is_dir():
            pins.mkdir()
            undo.callback(pins.rmdir)
        for file, data in files.items():
            with file.open("xb") as opened:
                undo.callback(file.unlink)
                opened.write(data)
        yield list(files)
        undo.pop_all()
