"""Which files and requirements each wheel has."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from llamaship import loader
from llamaship.build.components import TOOLS
from llamaship.config.defaults import DEFAULTS
from llamaship.config.project import Project, toolchain_name
from llamaship.config.schema import Platform, ToolchainPin, Wheel
from llamaship.config.variants import Variant
from llamaship.errors import InputError
from llamaship.loader._gpu_choice import version
from llamaship.package import backend, cibuildwheel
from llamaship.package.sbom import sbom
from llamaship.toolchain.nvcc import without_toolkit

Files = Mapping[str, bytes]

_BACKEND = ("__init__.py", "errors.py", "package/__init__.py", "package/backend.py")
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


@dataclass(frozen=True)
class Share:
    """A wheel's own variants, and the wheels that hold the rest of those it lists."""

    variants: list[str] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Build:
    tag: str
    toolchains: Sequence[ToolchainPin]
    # For pyproject.toml's [tool].
    tools: Mapping[str, object]


def owner(wheels: Sequence[Wheel], variant: Variant) -> Wheel | None:
    """A file belongs to one wheel, so each variant goes to the shortest list that names it."""
    return min(
        _takers(wheels, variant),
        key=lambda wheel: (wheel.variants is None, len(wheel.variants or ())),
        default=None,
    )


def _takers(wheels: Sequence[Wheel], variant: Variant) -> list[Wheel]:
    return [
        wheel
        for wheel in wheels
        if (not variant.gpu if wheel.variants is None else variant.name in wheel.variants)
    ]


def share_out(wheels: Sequence[Wheel], variants: Iterable[Variant]) -> dict[str, Share]:
    shares: dict[str, Share] = {}
    for variant in variants:
        if (own := owner(wheels, variant)) is None:
            raise InputError(f"no wheel of the matrix takes {variant.name}; list it under `wheels`")
        for wheel in _takers(wheels, variant):
            share = shares.setdefault(wheel.name, Share())
            if wheel is own:
                share.variants.append(variant.name)
            elif own.name not in share.requires:
                share.requires.append(own.name)
    return shares


def platform_tag(platform: Platform) -> str:
    if platform.os == "windows":
        return "win_amd64" if platform.arch == "x86_64" else "win_arm64"
    if platform.system == "musl":
        return "musllinux_{}_{}_{}".format(*version(str(platform.libc)), platform.arch)
    if platform.macos:
        # Since macOS 11, pip knows only whole releases.
        major, minor = version(platform.macos)
        return f"macosx_{major + bool(minor)}_0_{platform.arch.replace('aarch64', 'arm64')}"
    glibc = str(platform.libc).removeprefix("glibc ").replace(".", "_")
    # pip before 20.3 knows only the older spelling.
    older = f"manylinux2014_{platform.arch}." if glibc == "2_17" else ""
    return f"{older}manylinux_{glibc}_{platform.arch}"


def loader_files(project: Project) -> dict[str, bytes]:
    folder = Path(loader.__file__).parent
    paths = [*sorted(folder.rglob("*.py")), folder / "py.typed"]
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    release = f"NAME = {project.name!r}\nVERSION = {project.matrix.version!r}\n"
    hook = _HOOK.format(package=project.package)
    return files | {
        "_release.py": release.encode(),
        f"_hooks/hook-{project.package}.py": hook.encode(),
    }


def extras(project: Project) -> list[str]:
    """Also those that were not packed: pip only warns of an unknown extra, and installs nothing.
    The loader's wheel is then the same for every platform, too."""
    return list(dict.fromkeys([*(wheel.name for wheel in project.matrix.wheels), TOOLS]))


def wheel_sources(
    project: Project,
    platform: Platform,
    core: Files,
    modules: Mapping[str, Files],
    tools: Files | None = None,
) -> dict[str, Files]:
    """The backend's source folder for each distribution."""
    name, release = project.name, project.matrix.version
    wheels, variants = project.matrix.wheels, [project.variants[name] for name in modules]
    shares = share_out(wheels, variants)
    gpu_wheels = [
        wheel.name for wheel in wheels if any(project.variants[v].gpu for v in wheel.variants or ())
    ]
    commit = project.source.commit[:9]

    def exactly(*wheels: str) -> list[str]:
        return [f"{name}-{wheel}=={release}" for wheel in wheels]

    def build(on: Platform, own: str, compiled: Sequence[Variant | None]) -> _Build:
        names = [name, *(f"{name}-{w}" for w in ("core", *shares) if w not in (own, *gpu_wheels))]
        pins = [_toolchain(project, platform, variant) for variant in compiled]
        table = cibuildwheel.settings(project.package, on, names)
        return _Build(platform_tag(on), [pin for pin in pins if pin], {"cibuildwheel": table})

    sources = {
        name: _source(
            project,
            _Build("any", [], {}),
            loader_files(project),
            {
                "name": name,
                "description": "Loads the build of llama.cpp that suits this machine",
                "optional-dependencies": {extra: exactly(extra) for extra in extras(project)},
                "entry-points": {
                    "pyinstaller40": {"hook-dirs": f"{project.package}._freezing:hook_folders"}
                },
                "scripts": {name: f"{project.package}._cli:main"},
            },
        ),
        f"{name}-core": _source(
            project,
            build(platform, "core", [None]),
            core,
            {
                "name": f"{name}-core",
                "description": f"libllama and libmtmd of llama.cpp {commit}",
                "dependencies": [f"{name}=={release}"],
            },
        ),
    }
    for wheel, share in shares.items():
        own, kind, requires = [project.variants[v] for v in share.variants], "CPU", share.requires
        if wheel in gpu_wheels:
            kind, requires = "GPU", [*requires, *widest_cpu_wheel(wheels, variants)]
        narrowed = any(variant.cuda and variant.cuda.narrowed for variant in own)
        others = [text for variant in own if variant.gpu for text in variant.gpu.entry.requires]
        needs = [variant.on(platform) for variant in own]
        sources[f"{name}-{wheel}"] = _source(
            project,
            build(max(needs, key=lambda p: version(p.libc or "0"), default=platform), wheel, own),
            {path: data for variant in share.variants for path, data in modules[variant].items()},
            {
                "name": f"{name}-{wheel}",
                "description": f"{kind} modules of llama.cpp {commit}" + ", narrowed" * narrowed,
                "dependencies": exactly("core", *requires) + others,
            },
        )
    if tools:
        sources[f"{name}-{TOOLS}"] = _source(
            project,
            build(platform, TOOLS, [None]),
            tools,
            {
                "name": f"{name}-{TOOLS}",
                "description": f"The server, CLI, bench and quantize of llama.cpp {commit}",
                "dependencies": exactly("core", *widest_cpu_wheel(wheels, variants)),
            },
        )
    return sources


def _toolchain(
    project: Project, platform: Platform, variant: Variant | None
) -> ToolchainPin | None:
    pin = project.toolchains.get(toolchain_name(platform, variant) or "")
    return without_toolkit(pin) if pin and variant and variant.cuda and variant.cuda.folder else pin


def widest_cpu_wheel(wheels: Sequence[Wheel], variants: Sequence[Variant]) -> list[str]:
    """A GPU module needs a CPU module beside it, on whichever CPU the user has."""
    counts = Counter(w.name for v in variants if not v.gpu for w in _takers(wheels, v))
    return [name for name, _ in counts.most_common(1)]


def _source(project: Project, build: _Build, tree: Files, metadata: Mapping[str, object]) -> Files:
    files = {f"{project.package}/{path}": data for path, data in sorted(tree.items())}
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
    return {
        **files,
        **licenses,
        **{f"{backend.HOME}/llamaship/{name}": (code / name).read_bytes() for name in _BACKEND},
        backend.SBOM: sbom(project, str(metadata["name"]), files, build.toolchains),
        "pyproject.toml": tomli_w.dumps(pyproject).encode(),
    }
