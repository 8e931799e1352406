"""The loader's choice for a machine that is described in a file."""

import json
from pathlib import Path
from typing import Annotated, Literal, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ValidationError

from llamaship.config.document import read_limited
from llamaship.config.project import Project
from llamaship.config.schema import KnownFault
from llamaship.descriptors import candidate, target
from llamaship.errors import InputError
from llamaship.loader._choice import choose, platform_mismatch
from llamaship.loader._types import Candidate, Host

Model = TypeVar("Model", bound=BaseModel)

# What Python's platform module, uname and sysctl call the same things.
_SPELLINGS = {
    **dict.fromkeys(("amd64", "x86-64"), "x86_64"),
    "arm64": "aarch64",
    "darwin": "macos",
    "win32": "windows",
    "sse3": "pni",
    "sse4.1": "sse4_1",
    "sse4.2": "sse4_2",
    "avx1.0": "avx",
}


def _spell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return _SPELLINGS.get(value.strip().lower(), value.strip().lower())


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Spelled = Annotated[str, BeforeValidator(_spell)]


class _HostFile(BaseModel):
    os: Spelled
    arch: Spelled
    libc: Spelled | None = None
    cpu_flags: Annotated[list[Spelled], BeforeValidator(_words)]
    sve_bits: int | None = None

    def host(self) -> Host:
        return cast(Host, self.model_dump())


class _Component(BaseModel):
    name: str
    rank: int
    needs: list[str]
    known_faults: list[KnownFault]


class _Report(BaseModel):
    format_version: Literal[1]
    host: _HostFile
    components: list[_Component]
    broken: dict[str, str]
    forced: dict[str, str | None]
    error: str | None


class Explanation(BaseModel):
    platform: str | None = None
    cpu: str | None = None
    gpu: None = None
    rejected: dict[str, str]
    error: str | None = None


def explain_host(project: Project, path: Path) -> Explanation:
    host, mismatches = _read(path, _HostFile).host(), {}
    for platform in project.matrix.platforms:
        if mismatch := platform_mismatch(host, target(platform)):
            mismatches[platform.name] = mismatch
            continue
        choice = choose(host, map(candidate, project.variants_of(platform)))
        return Explanation(platform=platform.name, cpu=choice.cpu, rejected=choice.rejected)
    return Explanation(rejected=mismatches)


def explain_report(path: Path) -> Explanation:
    """Chooses again among what the reporter had installed."""
    report = _read(path, _Report)
    candidates = [cast(Candidate, part.model_dump(mode="json")) for part in report.components]
    choice = choose(report.host.host(), candidates, report.forced.get("cpu"), report.broken)
    return Explanation(cpu=choice.cpu, rejected=choice.rejected, error=report.error)


def _read(path: Path, model: type[Model]) -> Model:
    try:
        data = json.loads(read_limited(path))
        if not isinstance(data, dict) or "hosts" in data:
            raise InputError(f"{path}: must be one JSON object, for one machine")
        return model.model_validate(data)
    except ValidationError as failure:
        problems = [
            f"{path}: {'.'.join(map(str, error['loc']))}: {error['msg']}"
            for error in failure.errors()[:10]
        ]
        raise InputError("\n".join(problems)) from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: is not JSON: {error}") from None
