"""What is to be built, and the cache key of each job."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from llamaship.artifacts.component import module_file, tools_file
from llamaship.builder.cmake import NATIVE, Toolkit, invocation
from llamaship.builder.tree.features import FEATURES
from llamaship.cache import digest, file_hash
from llamaship.config.defaults import DEFAULTS
from llamaship.config.pins import ToolchainPin
from llamaship.config.project import Project, toolchain_name
from llamaship.config.recipes import Setting
from llamaship.config.schema import Platform, Recipe
from llamaship.config.variants import CORE, TOOLS, DeviceCode, Variant
from llamaship.toolchain import Toolchain, own_pin, toolchain_key
from llamaship.toolchain.nvcc import check_toolkit, without_toolkit

HEADERS = ("include/*.h", "ggml/include/*.h", "tools/mtmd/mtmd.h", "tools/mtmd/mtmd-helper.h")
REFERENCE = "reference"
BACKEND_OPS = "backend-ops"
# By what is built. Any other module has the stamp, and its backend's file in gpu/.
_OWN_FILES = {
    CORE: ["cpus.[ch]", "core/**/*.*"],
    TOOLS: ["cpus.[ch]", "core/**/*.*", "tools/*"],
    REFERENCE: ["cpus.[ch]", "core/**/*.*", "reference/*"],
    BACKEND_OPS: ["backend-ops/*"],
    "ggml-cpu": ["stamp.c", "cpus.[ch]", "cpu/*"],
}
# objcopy's option for each folder of a cache entry.
STRIPPING = {"symbols": "--only-keep-debug", "tree/lib": "--strip-all"}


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
    code: DeviceCode | None = None

    @property
    def label(self) -> str:
        return f"{self.platform.name}-{self.name}"

    @property
    def ships(self) -> bool:
        return not self.name.startswith((REFERENCE, BACKEND_OPS))

    @property
    def is_for_gpu(self) -> bool:
        return self.wrapper.get("SHIP_TARGET", self.name) not in _OWN_FILES

    @property
    def own_files(self) -> dict[str, bytes]:
        """Those of native/ that this job reads."""
        return _native_files(self.platform, self.wrapper.get("SHIP_TARGET", self.name))

    @property
    def has_core(self) -> bool:
        return self.name in (CORE, TOOLS, REFERENCE)

    @property
    def key(self) -> str:
        """Of the inputs that shape the component's bytes. llamaship's own Python is not one."""
        code = self.code
        # With fixed folders, since the real ones do not reach the bytes.
        toolchain = Toolchain(Path("toolchain"), self.toolchain)
        folders = (
            Path("work"),
            Path("cache"),
            Toolkit(code.language, Path("toolkit")) if code else None,
        )
        return digest(
            self.tree,
            code and (check_toolkit(code.folder, code.toolkit) if code.folder else code.toolkit),
            toolchain.identity,
            invocation(toolchain, self.platform, *folders).texts,
            {name: setting.value for name, setting in self.options.items()},
            self.wrapper,
            {name: data.hex() for name, data in self.own_files.items()},
            {name: notice.model_dump() for name, notice in self.recipe.licenses.items()},
            [self.shipped, STRIPPING],
            None if self.is_for_gpu else [[row.name, row.signs] for row in FEATURES],
            [HEADERS, file_hash(DEFAULTS / "LICENSE")] if self.name == CORE else None,
            toolchain_key(own_pin("headers")) if self.has_core else None,
        )[:16]


def base_prefix(project: Project, platform: Platform) -> str:
    """How the names start of the libraries that modules link with.

    A dynamic linker takes any loaded library of the name that is wanted, so each build of them has
    its own. What only shapes the rest of the core is left out, and so rebuilds no module.
    """
    options = project.core_recipes[platform.name].cmake
    inputs = digest(
        project.source.built_tree,
        toolchain_key(project.toolchains[str(platform.toolchain)]),
        {k: v.value for k, v in options.items() if not k.startswith(("LLAMA_", "MTMD_", "QUICK_"))},
    )
    return f"{project.package}-{inputs[:8]}"


def core_prefix(project: Project, platform: Platform) -> str:
    """The same for the core's other libraries, but for those that programs ask for by name."""
    options = project.core_recipes[platform.name].cmake
    inputs = digest(
        base_prefix(project, platform),
        project.source.commit,
        {name: setting.value for name, setting in options.items()},
        {name: data.hex() for name, data in _native_files(platform, CORE).items()},
    )
    return f"{project.package}-{inputs[:8]}"


def _native_files(platform: Platform, what: str) -> dict[str, bytes]:
    patterns = ["CMakeLists.txt", "hardening.cmake", f"{platform.system.name}.cmake"]
    if platform.system.file_format == "elf":
        patterns.append("elf.cmake")
    patterns += _OWN_FILES.get(what, ["stamp.c", "gpu/linking.cmake", f"gpu/{what}.cmake"])
    paths = sorted(path for pattern in patterns for path in NATIVE.glob(pattern))
    return {path.relative_to(NATIVE).as_posix(): path.read_bytes() for path in paths}


def plan(project: Project, platform: Platform, variant: Variant | None) -> Job:
    """The job for a variant's module or, given none, for the core."""
    toolchain = project.toolchains[str(toolchain_name(platform, variant))]
    code = variant.code if variant else None
    wrapper = {
        "SHIP_PACKAGE": project.package,
        "SHIP_COMMIT": project.source.commit,
        "SHIP_SYSTEM": platform.system.name,
        "SHIP_BASE": base_prefix(project, platform),
    }
    recipe = variant.recipe if variant else project.core_recipes[platform.name]
    if variant:
        wrapper["SHIP_TARGET"] = str(recipe.recipe.target)
        wrapper["SHIP_MODULE"] = Path(module_file(variant)).stem.removeprefix("lib")
    else:
        wrapper["SHIP_PART"] = CORE
        wrapper["SHIP_CORE"] = core_prefix(project, platform)
        wrapper["SHIP_ARCH"] = platform.arch
    return Job(
        name=variant.name if variant else CORE,
        platform=platform,
        tree=project.source.built_tree,
        toolchain=without_toolkit(toolchain) if code and code.folder else toolchain,
        recipe=_with_bundled(project, recipe.recipe),
        options=variant.cmake if variant else recipe.cmake,
        wrapper=wrapper,
        shipped=Path(module_file(variant)).name if variant else "*",
        code=code,
    )


def _with_bundled(project: Project, recipe: Recipe) -> Recipe:
    """A recipe that says where such a notice is need not say again what it covers."""
    notices = dict(project.recipes.bundled().recipe.licenses)
    for name, own in recipe.licenses.items():
        covers = own.covers or (notices[name].covers if name in notices else ())
        notices[name] = own.model_copy(update={"covers": covers})
    return recipe.model_copy(update={"licenses": notices})


def plan_tools(project: Project, platform: Platform) -> Job:
    core = plan(project, platform, None)
    recipe = project.tools_recipe(platform)
    return replace(
        core,
        name=TOOLS,
        recipe=_with_bundled(project, recipe.recipe),
        options=recipe.cmake,
        wrapper={**core.wrapper, "SHIP_PART": TOOLS},
        shipped=Path(tools_file(project, platform)).name,
    )


def plan_reference(project: Project, baseline: Variant, *, generator: bool) -> tuple[Job, Job]:
    """The plain build: the core and the first CPU module, both unoptimised.

    With `generator`, the core has upstream's generator of models too.
    """
    plain = project.recipes.reference().cmake
    core = _for_the_gate(project, REFERENCE)
    module = plan(project, project.platform, baseline)
    wrapper = {**core.wrapper, "SHIP_GENERATOR": "ON" if generator else "OFF"}
    return (
        replace(core, options={**core.options, **plain}, wrapper=wrapper),
        replace(module, name=f"{REFERENCE}-{module.name}", options={**module.options, **plain}),
    )


def plan_backend_ops(project: Project) -> Job:
    """Upstream's tests of each operation, as one library."""
    return replace(_for_the_gate(project, BACKEND_OPS), shipped=f"*{BACKEND_OPS}.*")


def without_llama_common(job: Job) -> Job:
    """No file of ours uses it."""
    options = {name: v for name, v in job.options.items() if name != "LLAMA_BUILD_COMMON"}
    return replace(job, options=options)


def _for_the_gate(project: Project, part: str) -> Job:
    core = without_llama_common(plan(project, project.platform, None))
    return replace(core, name=part, wrapper={**core.wrapper, "SHIP_PART": part})
