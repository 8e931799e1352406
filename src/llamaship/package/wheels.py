"""Which files and requirements each wheel has."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from llamaship.artifacts.component import Files
from llamaship.artifacts.loader_files import loader_files
from llamaship.config.defaults import DEFAULTS
from llamaship.config.pins import ToolchainPin
from llamaship.config.project import Project, toolchain_name
from llamaship.config.schema import Platform
from llamaship.config.variants import TOOLS, Variant
from llamaship.config.wheels import assign_wheels, extras, widest_cpu_wheel
from llamaship.loader._find.system import version
from llamaship.package import backend, cibuildwheel
from llamaship.package.licences import expression
from llamaship.package.sbom import UPSTREAM, sbom
from llamaship.toolchain.nvcc import without_toolkit

_OTHER_EXTRAS = {"hub": ["huggingface_hub>=1.0"]}
_BACKEND = ("errors.py", "artifacts/archives.py", "package/backend.py")


@dataclass(frozen=True)
class _Build:
    tag: str
    toolchains: Sequence[ToolchainPin]
    # For pyproject.toml's [tool].
    tools: Mapping[str, object]


def platform_tag(platform: Platform) -> str:
    if platform.os == "windows":
        return f"win_{platform.machine.lower()}"
    if platform.system.name == "musl":
        return "musllinux_{}_{}_{}".format(*version(str(platform.libc)), platform.arch)
    if platform.macos:
        # Since macOS 11, pip knows only whole releases.
        major, minor = version(platform.macos)
        return f"macosx_{major + bool(minor)}_0_{platform.machine}"
    glibc = str(platform.libc).removeprefix("glibc ").replace(".", "_")
    # pip before 20.3 knows only the older spelling.
    older = f"manylinux2014_{platform.arch}." if glibc == "2_17" else ""
    return f"{older}manylinux_{glibc}_{platform.arch}"


def wheel_sources(
    project: Project,
    platform: Platform,
    core: Files,
    modules: Mapping[str, Files],
    tools: Files | None = None,
) -> dict[str, Files]:
    """The backend's source folder for each distribution."""
    name = project.name
    release = project.matrix.version
    wheels = project.matrix.wheels
    variants = [project.variants[name] for name in modules]
    contents = assign_wheels(wheels, variants)
    gpu_wheels = [
        wheel.name for wheel in wheels if any(project.variants[v].gpu for v in wheel.variants or ())
    ]
    commit = project.source.commit[:9]

    def exactly(*wheels: str) -> list[str]:
        return [f"{name}-{wheel}=={release}" for wheel in wheels]

    def add(
        wheel: str, tree: Files, compiled: Sequence[Variant | None], about: str, requires: list[str]
    ) -> None:
        """In `compiled`, None stands for what the core's toolchain builds."""
        needs = [variant.on(platform) for variant in compiled if variant]
        target = max(needs, key=lambda p: version(p.libc or "0"), default=platform)
        siblings = [f"{name}-{w}" for w in ("core", *contents) if w not in (wheel, *gpu_wheels)]
        table = cibuildwheel.settings(project.package, target, [name, *siblings])
        pins = [pin for v in compiled if (pin := _toolchain(project, platform, v))]
        metadata = {"name": f"{name}-{wheel}", "description": about, "dependencies": requires}
        build = _Build(tag=platform_tag(target), toolchains=pins, tools={"cibuildwheel": table})
        sources[f"{name}-{wheel}"] = _source(project, build, tree, metadata)

    loader = {
        "name": name,
        "description": "Loads the build of llama.cpp that suits this machine",
        "optional-dependencies": _OTHER_EXTRAS | {e: exactly(e) for e in extras(project)},
        "entry-points": {
            "pyinstaller40": {"hook-dirs": f"{project.package}._freezing:hook_folders"}
        },
        "scripts": {name: f"{project.package}._cli:main"},
    }
    pure = _Build(tag="any", toolchains=[], tools={})
    sources = {name: _source(project, pure, loader_files(project), loader)}
    add("core", core, [None], f"libllama and libmtmd of llama.cpp {commit}", [f"{name}=={release}"])
    cpu_wheel = widest_cpu_wheel(wheels, variants)
    for wheel, content in contents.items():
        own = [project.variants[v] for v in content.variants]
        tree = {path: data for variant in own for path, data in modules[variant.name].items()}
        gpu = wheel in gpu_wheels
        description = f"{'GPU' if gpu else 'CPU'} modules of llama.cpp {commit}"
        if any(variant.code and variant.code.narrowed for variant in own):
            description += ", narrowed"
        requires = exactly("core", *content.requires, *(cpu_wheel if gpu else ()))
        requires += [text for variant in own if variant.gpu for text in variant.gpu.entry.requires]
        add(wheel, tree, own, description, requires)
    if tools:
        description = f"The server, CLI, bench and quantize of llama.cpp {commit}"
        add(TOOLS, tools, [None], description, exactly("core", *cpu_wheel))
    return sources


def _toolchain(
    project: Project, platform: Platform, variant: Variant | None
) -> ToolchainPin | None:
    pin = project.toolchains.get(toolchain_name(platform, variant) or "")
    return without_toolkit(pin) if pin and variant and variant.cuda and variant.cuda.folder else pin


def _source(project: Project, build: _Build, tree: Files, metadata: Mapping[str, object]) -> Files:
    files = {f"{project.package}/{path}": data for path, data in sorted(tree.items())}
    # pip removes the package's folder, with its last wheel, only if that has a file right in it.
    files[f"{project.package}/{metadata['name']}.txt"] = f"{metadata['description']}\n".encode()
    licenses = {
        Path(path).name: data for path, data in tree.items() if path.startswith("licenses/")
    }
    licenses = licenses or {"llamaship.txt": (DEFAULTS / "LICENSE").read_bytes()}
    pyproject = {
        # The backend travels with the folder: no index has llamaship, and a stranger's may.
        "build-system": {
            "requires": ["pyproject-metadata>=0.9", "tomli; python_version < '3.11'"],
            "build-backend": "llamaship.package.backend",
            "backend-path": [backend.HOME],
        },
        "project": {
            **metadata,
            "version": project.matrix.version,
            "requires-python": ">=3.10",
            "urls": {"Homepage": project.matrix.site or UPSTREAM, "llama.cpp": UPSTREAM},
            "license": expression(name.removesuffix(".txt") for name in licenses),
            "license-files": sorted(licenses),
        },
        "tool": {
            **build.tools,
            "llamaship": {
                "platform-tag": build.tag,
                "files": {path: hashlib.sha256(data).hexdigest() for path, data in files.items()},
            },
        },
    }
    code = Path(backend.__file__).parents[1]
    packages = [Path(name).with_name("__init__.py").as_posix() for name in _BACKEND]
    modules = {name: code / name for name in (*_BACKEND, *packages)}
    return {
        **files,
        **licenses,
        **{f"{backend.HOME}/llamaship/{name}": path.read_bytes() for name, path in modules.items()},
        backend.SBOM: sbom(project, str(metadata["name"]), files, build.toolchains),
        "pyproject.toml": tomli_w.dumps(pyproject).encode(),
    }
