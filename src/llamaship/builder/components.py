"""The core and each module as cache entries: stripped files to ship, and their symbols."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from llamaship.artifacts.component import Component, File
from llamaship.builder import shared_cache
from llamaship.builder.cmake import NATIVE, CMakeBuild
from llamaship.builder.jobs import HEADERS, STRIPPING, Job
from llamaship.cache import Cache, folder_hashes
from llamaship.config.defaults import DEFAULTS
from llamaship.config.schema import License
from llamaship.config.variants import CORE
from llamaship.errors import InputError
from llamaship.progress import Advance
from llamaship.source import tree_with
from llamaship.toolchain import Toolchain, install_toolchain
from llamaship.toolchain.nvcc import check_toolkit


def cuda_toolkit(job: Job, cache: Cache) -> Path | None:
    if job.cuda is None:
        return None
    folder = job.cuda.folder or install_toolchain(job.toolchain, cache).cuda
    check_toolkit(folder, job.cuda.toolkit)
    return folder


def build(job: Job, source: Callable[[], Path], cache: Cache) -> Component:
    def make(entry: Path) -> None:
        tree = source()
        toolchain = install_toolchain(job.toolchain, cache)
        _copy_texts(job, tree, toolchain, cuda_toolkit(job, cache), entry / "tree", cache)
        for folder in STRIPPING:
            (entry / folder).mkdir()
        with _configured(job, tree, cache) as (cmake, advance):
            for built in cmake.compile(advance).glob(job.shipped):
                if objcopy := cmake.invocation.compilers.objcopy:
                    for folder, option in STRIPPING.items():
                        cmake.run("Stripping", objcopy, option, built, entry / folder / built.name)
                else:
                    shutil.copy(built, entry / "tree/lib")

    return open_component(job.name, cache.entry("builds", f"{job.label}-{job.key}", make))


def build_shard(job: Job, source: Path, cache: Cache, number: int, count: int) -> None:
    """Fills the compiler cache with one shard of a job that is too long for one machine."""
    with _configured(job, source, cache) as (cmake, advance):
        cmake.compile_shard(number, count, advance)


def open_component(name: str, entry: Path) -> Component:
    tree = entry / "tree"
    files = {path: File(tree / path, sha256) for path, sha256 in folder_hashes(tree).items()}
    return Component(name, files, entry / "symbols")


@contextmanager
def _configured(job: Job, source: Path, cache: Cache) -> Iterator[tuple[CMakeBuild, Advance]]:
    toolchain = install_toolchain(job.toolchain, cache)
    cuda = cuda_toolkit(job, cache)
    with cache.workspace(job.label) as work, cache.progress.task(f"build {job.name}") as advance:
        cmake = CMakeBuild(work, toolchain, job.platform, cache.root, cache.log(job.label), cuda)
        cmake.configure(source, job.own_files, job.wrapper, job.options)
        yield cmake, advance
        summary = shared_cache.summary(cmake.statistics)
    if summary:
        cache.progress.note(f"{job.name}: {summary}")


def _copy_texts(
    job: Job, source: Path, toolchain: Toolchain, cuda: Path | None, tree: Path, cache: Cache
) -> None:
    licenses = tree / "licenses" / job.name
    licenses.mkdir(parents=True)
    for name, notice in job.recipe.licenses.items():
        if notice.compiler not in (None, job.toolchain.compiler):
            continue
        home = (cuda or toolchain.prefix) if notice.in_toolkit else source
        if home == source and not notice.package and notice.file.startswith("licenses/"):
            home = tree_with("licenses", source, cache)
        (licenses / f"{name}.txt").write_bytes(_license_text(name, notice, home, toolchain))
    if job.name == CORE:
        shutil.copyfile(DEFAULTS / "LICENSE", licenses / "llamaship.txt")
        (tree / "include").mkdir()
        headers = [header for pattern in HEADERS for header in source.glob(pattern)]
        for header in [*headers, NATIVE / "core" / "lrt.h"]:
            shutil.copyfile(header, tree / "include" / header.name)


def _license_text(name: str, notice: License, home: Path, toolchain: Toolchain) -> bytes:
    if notice.package:
        found = sorted(toolchain.licenses.glob(f"{notice.package}/**/{notice.file}"))
    else:
        found = sorted(home.glob(notice.file))
    text = found[0].read_bytes() if found else b""
    if notice.start:
        text = b"".join(text.partition(notice.start.encode())[1:])
    if notice.end:
        text = text.partition(notice.end.encode())[0]
    if not text.strip():
        raise InputError(
            f"the licence of {name} is not in {notice.file} at this pin; "
            f"say where it is under licenses.{name} in your recipe"
        )
    return text
