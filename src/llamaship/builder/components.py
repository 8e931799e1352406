"""The core and each module as cache entries: stripped files to ship, and their symbols."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from llamaship.artifacts.component import Component, File
from llamaship.artifacts.stage import write_files
from llamaship.builder import shared_cache
from llamaship.builder.cmake import NATIVE, CMakeBuild, Toolkit
from llamaship.builder.jobs import HEADERS, STRIPPING, Job, without_llama_common
from llamaship.builder.tree.facts import ask_tree
from llamaship.builder.tree.notices import Notices
from llamaship.cache import Cache, folder_hashes
from llamaship.config.defaults import DEFAULTS
from llamaship.config.variants import CORE
from llamaship.progress import Advance
from llamaship.toolchain import hip, install_headers, install_toolchain, nvcc


def toolkit_of(job: Job, cache: Cache) -> Toolkit | None:
    if job.code is None:
        return None
    folder = job.code.folder or install_toolchain(job.toolchain, cache).toolkit
    check = {"cuda": nvcc.check_toolkit, "rocm": hip.check_toolkit}[job.code.section]
    check(folder, job.code.toolkit)
    return Toolkit(job.code.language, folder)


def build(job: Job, source: Callable[[], Path], cache: Cache) -> Component:
    def make(entry: Path) -> None:
        tree = source()
        notices = _notices(job, tree, cache)
        for folder in STRIPPING:
            (entry / folder).mkdir(parents=True)
        with _configured(job, tree, cache) as (cmake, advance):
            for built in cmake.compile(advance).glob(job.shipped):
                if objcopy := cmake.invocation.compilers.objcopy:
                    for folder, option in STRIPPING.items():
                        cmake.run("Stripping", objcopy, option, built, entry / folder / built.name)
                else:
                    shutil.copy(built, entry / "tree/lib")
            if job.ships:
                _copy_texts(job, notices, cmake.files_read(), tree, entry / "tree")
            if job.name == CORE:
                # Boost's licence asks for no notice beside a binary.
                notices_of_vulkan = install_headers(cache).licenses / "libvulkan-headers"
                notice = min(notices_of_vulkan.rglob("MIT*"))
                shutil.copyfile(notice, entry / "tree" / "licenses" / CORE / "vulkan-headers.txt")

    return open_component(job.name, cache.entry("builds", f"{job.label}-{job.key}", make))


def try_out(job: Job, source: Path, cache: Cache) -> None:
    """Configures, and compiles only our own files. The compiler cache keeps them for the build."""
    _notices(job, source, cache)
    trial = replace(without_llama_common(job), wrapper={**job.wrapper, "SHIP_TRIAL": "ON"})
    with _configured(trial, source, cache, "try") as (cmake, advance):
        if job.ships:
            cmake.compile_own_files(advance)
        else:
            cmake.parse_tests(advance)


def _notices(job: Job, source: Path, cache: Cache) -> Notices:
    toolchain = install_toolchain(job.toolchain, cache)
    toolkit = toolkit_of(job, cache)
    folder = toolkit.folder if toolkit else toolchain.prefix
    return Notices(job.recipe.licenses, source, toolchain, folder, cache)


def build_shard(job: Job, source: Path, cache: Cache, number: int, count: int) -> None:
    """Fills the compiler cache with one shard of a job that is too long for one machine."""
    with _configured(job, source, cache) as (cmake, advance):
        cmake.compile_shard(number, count, advance)


def open_component(name: str, entry: Path) -> Component:
    tree = entry / "tree"
    files = {path: File(tree / path, sha256) for path, sha256 in folder_hashes(tree).items()}
    return Component(name, files, entry / "symbols")


@contextmanager
def _configured(
    job: Job, source: Path, cache: Cache, verb: str = "build"
) -> Iterator[tuple[CMakeBuild, Advance]]:
    facts = ask_tree(source)
    wrapper = {**job.wrapper, "SHIP_HAS": ";".join(sorted(facts.has))}
    toolchain = install_toolchain(job.toolchain, cache)
    toolkit = toolkit_of(job, cache)
    with cache.workspace(job.label) as work, cache.progress.task(f"{verb} {job.name}") as advance:
        if job.has_core:
            headers = install_headers(cache).folder / "prefix" / "include"
            (work / "headers").symlink_to(headers, target_is_directory=True)
        cmake = CMakeBuild(work, toolchain, job.platform, cache.root, cache.log(job.label), toolkit)
        cmake.configure(source, job.own_files, wrapper, job.options)
        yield cmake, advance
        summary = shared_cache.summary(cmake.statistics)
    if summary:
        cache.progress.note(f"{job.name}: {summary}")


def _copy_texts(job: Job, notices: Notices, compiled: set[str], source: Path, tree: Path) -> None:
    licenses = tree / "licenses" / job.name
    texts = notices.of(compiled)
    write_files(licenses, {f"{name}.txt": text for name, text in texts.items()})
    if job.name == CORE:
        shutil.copyfile(DEFAULTS / "LICENSE", licenses / "llamaship.txt")
        (tree / "include").mkdir()
        headers = [header for pattern in HEADERS for header in source.glob(pattern)]
        for header in [*headers, NATIVE / "core" / "lrt.h"]:
            shutil.copyfile(header, tree / "include" / header.name)
