"""The core and each module as cache entries: stripped files to ship, and their symbols."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from llamaship.build.cmake import NATIVE, CMakeBuild, invocation
from llamaship.cache import Cache, digest, file_hash, folder_hashes
from llamaship.config.cuda import Cuda
from llamaship.config.defaults import DEFAULTS
from llamaship.config.project import Project, toolchain_name
from llamaship.config.recipes import Setting
from llamaship.config.schema import License, Platform, Recipe, ToolchainPin
from llamaship.config.variants import Variant
from llamaship.errors import InputError
from llamaship.progress import Advance
from llamaship.toolchain import Toolchain, install_toolchain
from llamaship.toolchain.nvcc import check_toolkit, without_toolkit

CORE, TOOLS = "core", "tools"
_HEADERS = ("include/*.h", "ggml/include/*.h", "tools/mtmd/mtmd.h", "tools/mtmd/mtmd-helper.h")
# By what is built. Any other module has only the stamp.
_OWN_FILES = {
    CORE: ["core/*"],
    TOOLS: ["core/*", "tools/*"],
    "ggml-cpu": ["stamp.c", "tuning.cmake", "threads.c"],
}
# objcopy's option for each folder of a cache entry.
_STRIPPING = {"symbols": "--only-keep-debug", "tree/lib": "--strip-all"}


@dataclass(frozen=True)
class File:
    path: Path
    sha256: str

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(path, file_hash(path))


@dataclass(frozen=True)
class Component:
    name: str
    # By their place in the runtime tree.
    files: Mapping[str, File]
    # Holds the symbols of each file in lib/, under the same name.
    symbols: Path

    @property
    def digest(self) -> str:
        """Of the compiled files, to which evidence is bound."""
        return digest({name: file.sha256 for name, file in self.binaries.items()})

    @property
    def binaries(self) -> dict[str, File]:
        return {name: file for name, file in self.files.items() if name.startswith("lib/")}

    def with_file(self, name: str, path: Path) -> "Component":
        return Component(self.name, {**self.files, name: File.at(path)}, self.symbols)


@dataclass(frozen=True)
class Job:
    """All that decides a component's bytes."""

    name: str
    platform: Platform
    tree: str
    toolchain: ToolchainPin
    recipe: Recipe
    options: Mapping[str, Setting]
    wrapper: Mapping[str, str]
    # A pattern of the linker's files.
    shipped: str
    cuda: Cuda | None = None

    @property
    def label(self) -> str:
        return f"{self.platform.name}-{self.name}"

    @property
    def own_files(self) -> dict[str, bytes]:
        """Those of native/ that this job reads."""
        patterns = ["CMakeLists.txt", f"{self.platform.system}.cmake"]
        if self.platform.os == "linux":
            patterns.append("elf.cmake")
        patterns += _OWN_FILES.get(self.wrapper.get("SHIP_TARGET", self.name), ["stamp.c"])
        paths = sorted(path for pattern in patterns for path in NATIVE.glob(pattern))
        return {path.relative_to(NATIVE).as_posix(): path.read_bytes() for path in paths}

    @property
    def key(self) -> str:
        """Of the inputs that shape the component's bytes. llamaship's own Python is not one."""
        cuda = self.cuda
        # With fixed folders, since the real ones do not reach the bytes.
        toolchain = Toolchain(Path("toolchain"), self.toolchain)
        folders = Path("work"), Path("cache"), Path("cuda") if cuda else None
        return digest(
            self.tree,
            cuda and (check_toolkit(cuda.folder, cuda.toolkit) if cuda.folder else cuda.toolkit),
            toolchain.identity,
            repr(invocation(toolchain, self.platform, *folders)),
            {name: setting.value for name, setting in self.options.items()},
            self.wrapper,
            {name: data.hex() for name, data in self.own_files.items()},
            {name: notice.model_dump() for name, notice in self.recipe.licenses.items()},
            [self.shipped, _STRIPPING],
            [_HEADERS, file_hash(DEFAULTS / "LICENSE")] if self.name == CORE else None,
        )[:16]


def module_file(variant: Variant) -> str:
    alone = variant.gpu and variant.name == variant.backend
    name = f"ggml-{variant.name}" if alone else f"ggml-{variant.backend}-{variant.name}"
    # On macOS too, ggml's modules end in .so.
    return library_file(name, "windows" if variant.os == "windows" else "linux")


def library_file(name: str, os: str) -> str:
    return {"windows": f"lib/{name}.dll", "macos": f"lib/lib{name}.dylib"}.get(
        os, f"lib/lib{name}.so"
    )


def plan(project: Project, platform: Platform, variant: Variant | None) -> Job:
    """The job for a variant's module or, given none, for the core."""
    toolchain, cuda = project.toolchains[str(toolchain_name(platform, variant))], None
    wrapper = {"SHIP_PACKAGE": project.package, "SHIP_COMMIT": project.source.commit}
    wrapper["SHIP_SYSTEM"] = platform.system
    recipe = variant.recipe if variant else project.core_recipes[platform.name]
    if variant:
        cuda = variant.cuda
        wrapper["SHIP_TARGET"] = str(recipe.recipe.target)
        wrapper["SHIP_MODULE"] = Path(module_file(variant)).stem.removeprefix("lib")
    else:
        wrapper["SHIP_PART"] = CORE
    return Job(
        name=variant.name if variant else CORE,
        platform=platform,
        tree=project.source.tree,
        toolchain=without_toolkit(toolchain) if cuda and cuda.folder else toolchain,
        recipe=recipe.recipe,
        options=variant.cmake if variant else recipe.cmake,
        wrapper=wrapper,
        shipped=Path(module_file(variant)).name if variant else "*",
        cuda=cuda,
    )


def tools_file(project: Project, platform: Platform) -> str:
    return f"lib/{project.package}-tools" + ".exe" * (platform.os == "windows")


def plan_tools(project: Project, platform: Platform) -> Job:
    core, recipe = plan(project, platform, None), project.tools_recipe(platform)
    return replace(
        core,
        name=TOOLS,
        recipe=recipe.recipe,
        options=recipe.cmake,
        wrapper={**core.wrapper, "SHIP_PART": TOOLS},
        shipped=Path(tools_file(project, platform)).name,
    )


def cuda_toolkit(job: Job, cache: Cache) -> Path | None:
    if job.cuda is None:
        return None
    folder = job.cuda.folder or install_toolchain(job.toolchain, cache).cuda
    check_toolkit(folder, job.cuda.toolkit)
    return folder


def build(job: Job, source: Callable[[], Path], cache: Cache) -> Component:
    def make(entry: Path) -> None:
        tree, toolchain = source(), install_toolchain(job.toolchain, cache)
        _copy_texts(job, tree, toolchain, cuda_toolkit(job, cache), entry / "tree")
        for folder in _STRIPPING:
            (entry / folder).mkdir()
        with _configured(job, tree, cache) as (cmake, advance):
            for built in cmake.compile(advance).glob(job.shipped):
                if objcopy := cmake.invocation.compilers.objcopy:
                    for folder, option in _STRIPPING.items():
                        cmake.run("Stripping", objcopy, option, built, entry / folder / built.name)
                else:
                    shutil.copy(built, entry / "tree/lib")

    return open_component(job.name, cache.entry("builds", f"{job.label}-{job.key}", make))


def build_share(job: Job, source: Path, cache: Cache, number: int, shares: int) -> None:
    """Fills the compiler cache with a part of a job that is too long for one machine."""
    with _configured(job, source, cache) as (cmake, advance):
        cmake.compile_share(number, shares, advance)


def open_component(name: str, entry: Path) -> Component:
    tree = entry / "tree"
    files = {path: File(tree / path, sha256) for path, sha256 in folder_hashes(tree).items()}
    return Component(name, files, entry / "symbols")


@contextmanager
def _configured(job: Job, source: Path, cache: Cache) -> Iterator[tuple[CMakeBuild, Advance]]:
    toolchain, cuda = install_toolchain(job.toolchain, cache), cuda_toolkit(job, cache)
    with cache.workspace(job.label) as work, cache.progress.task(f"build {job.name}") as advance:
        cmake = CMakeBuild(work, toolchain, job.platform, cache.root, cache.log(job.label), cuda)
        cmake.configure(source, job.own_files, job.wrapper, job.options)
        yield cmake, advance
        account = cmake.shared_cache_account
    if account:
        cache.progress.note(f"{job.name}: {account}")


def _copy_texts(
    job: Job, source: Path, toolchain: Toolchain, cuda: Path | None, tree: Path
) -> None:
    licenses = tree / "licenses" / job.name
    licenses.mkdir(parents=True)
    for name, notice in job.recipe.licenses.items():
        if notice.compiler not in (None, job.toolchain.compiler):
            continue
        home = (cuda or toolchain.prefix) if notice.in_toolkit else source
        (licenses / f"{name}.txt").write_bytes(_license_text(name, notice, home, toolchain))
    if job.name == CORE:
        shutil.copyfile(DEFAULTS / "LICENSE", licenses / "llamaship.txt")
        (tree / "include").mkdir()
        headers = [header for pattern in _HEADERS for header in source.glob(pattern)]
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
