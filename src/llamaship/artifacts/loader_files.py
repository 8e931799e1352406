"""The loader's source, under a release's own name."""

from pathlib import Path

from llamaship import loader
from llamaship.config.project import Project
from llamaship.config.wheels import extras

# For PyInstaller. Whole folders, as its collect_data_files leaves out every file named *.so.
_HOOK = """\
import os

root = os.path.dirname(os.path.dirname(__file__))
datas = [
    (os.path.join(root, folder), os.path.join("{package}", folder))
    for folder in ("components", "lib", "licenses", "share")
    if os.path.isdir(os.path.join(root, folder))
]
"""


def loader_files(project: Project) -> dict[str, bytes]:
    folder = Path(loader.__file__).parent
    paths = [*sorted(folder.rglob("*.py")), folder / "py.typed"]
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    release = f"NAME = {project.name!r}\nVERSION = {project.matrix.version!r}\n"
    release += f"SITE = {project.matrix.site!r}\nEXTRAS = {tuple(extras(project))!r}\n"
    hook = _HOOK.format(package=project.package)
    return files | {
        "_release.py": release.encode(),
        f"_hooks/hook-{project.package}.py": hook.encode(),
    }
