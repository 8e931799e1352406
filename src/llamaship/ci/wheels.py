"""Has cibuildwheel make each binary wheel, through our backend, and test it on each Python."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from llamaship.artifacts.stage import scratch_folder, write_files
from llamaship.cache import Cache
from llamaship.config.project import Project
from llamaship.config.schema import Platform
from llamaship.errors import InputError, ShipError
from llamaship.package.cibuildwheel import SIBLINGS
from llamaship.package.release import PlatformRelease, make_wheels

NO_ENGINE = (
    "cibuildwheel needs a container engine on Linux, and neither Docker nor Podman runs here"
)


def container_engine() -> str | None:
    """A client with no engine behind it does not count."""
    for name in filter(shutil.which, ("docker", "podman")):
        try:
            subprocess.run([name, "info"], capture_output=True, timeout=60, check=True)
        except subprocess.SubprocessError:
            continue
        return name
    return None


def build_wheels(project: Project, release: PlatformRelease, output: Path, cache: Cache) -> None:
    if not importlib.util.find_spec("cibuildwheel"):
        raise InputError("cibuildwheel is not installed; install llamaship with its `ci` extra")
    environment = dict(os.environ)
    if release.platform.os == "linux":
        if not (engine := container_engine()):
            raise ShipError(NO_ENGINE)
        environment.setdefault("CIBW_CONTAINER_ENGINE", engine)
    output = output.absolute()
    with scratch_folder(cache.root / "stages") as folder:
        for name in lay_out(project, release, folder):
            command = [*cibuildwheel(release.platform), "--output-dir", str(output), name]
            if subprocess.run(command, cwd=folder, env=environment, check=False).returncode:
                raise ShipError(f"cibuildwheel failed for {name}; its output is above")


def cibuildwheel(platform: Platform) -> list[str]:
    return [sys.executable, "-m", "cibuildwheel", "--platform", platform.os]


def lay_out(project: Project, release: PlatformRelease, folder: Path) -> Iterator[str]:
    """A source folder for each binary wheel in turn, and the wheels that its tests need beside it.

    cibuildwheel copies all that is there into its container, so each goes before the next comes.
    """
    sources = release.sources(project)
    (folder / SIBLINGS).mkdir(parents=True)
    gpus = [checked.entry.part for checked in release.variants if checked.entry.backend != "cpu"]
    descriptors = {f"{project.package}/components/{component}.json" for component in gpus}
    needed = {name: files for name, files in sources.items() if descriptors.isdisjoint(files)}
    make_wheels(needed, folder / SIBLINGS)
    # cibuildwheel refuses a pure wheel, which the loader's is.
    del sources[project.name]
    for name, files in sources.items():
        write_files(folder / name, files)
        yield name
        shutil.rmtree(folder / name)
