"""The core and each module as cache entries: stripped files to ship, and their symbols."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from llamaship.build.cmake import NATIVE, CMakeBuild
from llamaship.cache import Cache, digest, file_hash, folder_hashes
from llamaship.config.cuda import Cuda
from llamaship.config.defaults import DEFAULTS
from llamaship.config.project import Project, toolchain_name
from llamaship.config.recipes import Setting
from llamaship.config.schema import License, Platform, Recipe, ToolchainPin
from llamaship.config.variants import Variant
from llamaship.errors import InputError
from llamaship.toolchain import Toolchain, install_toolchain, toolchain_key
from llamaship.toolchain.nvcc import check_toolkit, without_toolkit

CORE = "core"
_HEADERS = ("include/*.h", "ggml/include/*.h", "tools/mtmd/mtmd.h", "tools/mtmd/mtmd-helper.h")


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
    platform: str
    tree: str
    toolchain: ToolchainPin
    recipe: Recipe
    options: Mapping[str, Setting]
    wrapper: Mapping[str, str]
    cuda: Cuda | None = None

    @property
    def key(self) -> str:
        ours = folder_hashes(NATIVE, "**/*" if self.name == CORE else "*")
        cuda = self.cuda
        return digest(
            self.tree,
            cuda and (check_toolkit(cuda.folder, cuda.toolkit) if cuda.folder else cuda.toolkit),
            toolchain_key(self.toolchain),
            {name: setting.value for name, setting in self.options.items()},
            self.wrapper,
            {name: notice.model_dump() for name, notice in self.recipe.licenses.items()},
            ours,
            folder_hashes(Path(__file__).parent, "*.py"),
        )[:16]


def module_file(variant: Variant) -> str:
    if variant.gpu and variant.name == variant.backend:
        return f"lib/libggml-{variant.name}.so"
    return f"lib/libggml-{variant.backend}-{variant.name}.so"


def plan(project: Project, platform: Platform, variant: Variant | None) -> Job:
    """The job for a variant's module or, given none, for the core."""
    toolchain, cuda = project.toolchains[str(toolchain_name(platform, variant))], None
    wrapper = {"SHIP_PACKAGE": project.package, "SHIP_COMMIT": project.source.commit}
    recipe = variant.recipe if variant else project.core_recipes[platform.name]
    if variant:
        cuda = variant.cuda
        wrapper["SHIP_TARGET"] = str(recipe.recipe.target)
        wrapper["SHIP_MODULE"] = Path(module_file(variant)).stem.removeprefix("lib")
    return Job(
        name=variant.name if variant else CORE,
        platform=platform.name,
        tree=project.source.tree,
        toolchain=without_toolkit(toolchain) if cuda and cuda.folder else toolchain,
        recipe=recipe.recipe,
        options=variant.cmake if variant else recipe.cmake,
        wrapper=wrapper,
        cuda=cuda,
    )


def cuda_toolkit(job: Job, cache: Cache) -> Path | None:
    if job.cuda is None:
        return None
    folder = job.cuda.folder or install_toolchain(job.toolchain, cache).cuda
    check_toolkit(folder, job.cuda.toolkit)
    return folder


def build(job: Job, source: Callable[[], Path], cache: Cache) -> Component:
    label = f"{job.platform}-{job.name}"

    def make(entry: Path) -> None:
        tree, toolchain = source(), install_toolchain(job.toolchain, cache)
        cuda = cuda_toolkit(job, cache)
        with cache.workspace(label) as work, cache.progress.task(f"build {job.name}") as advance:
            cmake = CMakeBuild(work, toolchain, cache.root / "ccache", cache.log(label), cuda)
            cmake.configure(tree, job.wrapper, job.options)
            _copy_texts(job, tree, toolchain, cuda, entry / "tree")
            shipped = "*" if job.name == CORE else f"lib{job.wrapper['SHIP_MODULE']}.so"
            for folder in ("tree/lib", "symbols"):
                (entry / folder).mkdir()
            for built in cmake.compile(advance).glob(shipped):
                objcopy, name = toolchain.tool("objcopy"), built.name
                cmake.run(
                    "Stripping", objcopy, "--only-keep-debug", built, entry / "symbols" / name
                )
                cmake.run("Stripping", objcopy, "--strip-all", built, entry / "tree/lib" / name)

    entry = cache.entry("builds", f"{label}-{job.key}", make)
    tree = entry / "tree"
    files = {name: File(tree / name, sha256) for name, sha256 in folder_hashes(tree).items()}
    return Component(job.name, files, entry / "symbols")


def _copy_texts(
    job: Job, source: Path, toolchain: Toolchain, cuda: Path | None, tree: Path
) -> None:
    licenses = tree / "licenses" / job.name
    licenses.mkdir(parents=True)
    for name, notice in job.recipe.licenses.items():
        home = cuda if cuda and notice.in_toolkit else source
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
