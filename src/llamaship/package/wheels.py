"""Which files and requirements each wheel has."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from llamaship import loader
from llamaship.config.defaults import DEFAULTS
from llamaship.config.project import Project
from llamaship.config.schema import Platform, Wheel
from llamaship.errors import InputError

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Share:
    """A wheel's own variants, and the wheels that hold the rest of those it lists."""

    variants: list[str] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)


def share_out(wheels: Sequence[Wheel], variants: Collection[str]) -> dict[str, Share]:
    """A file belongs to one wheel, so each variant goes to the shortest list that names it."""
    shares: dict[str, Share] = {}
    for variant in variants:
        takers = [wheel for wheel in wheels if wheel.variants is None or variant in wheel.variants]
        if not takers:
            raise InputError(f"no wheel of the matrix takes {variant}; list it under `wheels`")
        owner = min(takers, key=lambda wheel: (wheel.variants is None, len(wheel.variants or ())))
        for wheel in takers:
            share = shares.setdefault(wheel.name, Share())
            if wheel is owner:
                share.variants.append(variant)
            elif owner.name not in share.requires:
                share.requires.append(owner.name)
    return shares


def platform_tag(platform: Platform) -> str:
    version = str(platform.libc).removeprefix("glibc ").replace(".", "_")
    # pip before 20.3 knows only the older spelling.
    older = f"manylinux2014_{platform.arch}." if version == "2_17" else ""
    return f"{older}manylinux_{version}_{platform.arch}"


def loader_files(project: Project) -> dict[str, bytes]:
    folder = Path(loader.__file__).parent
    files = {path.name: path.read_bytes() for path in [*folder.glob("*.py"), folder / "py.typed"]}
    release = f"NAME = {project.name!r}\nVERSION = {project.matrix.version!r}\n"
    return files | {"_release.py": release.encode()}


def wheel_sources(
    project: Project, platform: Platform, core: Files, modules: Mapping[str, Files]
) -> dict[str, Files]:
    """The backend's source folder for each distribution."""
    name, version, tag = project.name, project.matrix.version, platform_tag(platform)
    shares = share_out(project.matrix.wheels, modules)
    commit = project.source.commit[:9]

    def exactly(*wheels: str) -> list[str]:
        return [f"{name}-{wheel}=={version}" for wheel in wheels]

    sources = {
        name: _source(
            project,
            "any",
            loader_files(project),
            {
                "name": name,
                "description": "Loads the build of llama.cpp that suits this machine",
                "optional-dependencies": {wheel: exactly(wheel) for wheel in shares},
                "scripts": {name: f"{project.package}._cli:main"},
            },
        ),
        f"{name}-core": _source(
            project,
            tag,
            core,
            {
                "name": f"{name}-core",
                "description": f"libllama and libmtmd of llama.cpp {commit}",
                "dependencies": [f"{name}=={version}"],
            },
        ),
    }
    for wheel, share in shares.items():
        sources[f"{name}-{wheel}"] = _source(
            project,
            tag,
            {path: data for variant in share.variants for path, data in modules[variant].items()},
            {
                "name": f"{name}-{wheel}",
                "description": f"CPU modules of llama.cpp {commit}",
                "dependencies": exactly("core", *share.requires),
            },
        )
    return sources


def _source(project: Project, tag: str, tree: Files, metadata: Mapping[str, object]) -> Files:
    files = {f"{project.package}/{path}": data for path, data in sorted(tree.items())}
    licenses = {
        Path(path).name: data for path, data in tree.items() if path.startswith("licenses/")
    }
    licenses = licenses or {"llamaship.txt": (DEFAULTS / "LICENSE").read_bytes()}
    pyproject = {
        "build-system": {"requires": ["llamaship"], "build-backend": "llamaship.package.backend"},
        "project": {
            **metadata,
            "version": project.matrix.version,
            "requires-python": ">=3.10",
            "license-files": sorted(licenses),
        },
        "tool": {
            "llamaship": {
                "platform-tag": tag,
                "files": {path: hashlib.sha256(data).hexdigest() for path, data in files.items()},
            }
        },
    }
    return files | licenses | {"pyproject.toml": tomli_w.dumps(pyproject).encode()}
