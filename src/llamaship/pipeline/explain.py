"""The loader's choice for a machine that is described in a file."""

import difflib
import json
import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from llamaship.artifacts.descriptors import candidate, gpu_candidate, target
from llamaship.config.document import read_limited
from llamaship.config.project import Project
from llamaship.config.schema import KnownFault
from llamaship.errors import InputError
from llamaship.evaluator.advice import advice
from llamaship.evaluator.cpu import choose
from llamaship.evaluator.gpu import choose_gpu, not_arm64
from llamaship.evaluator.records import Candidate, Card, Failures, GpuCandidate, Host
from llamaship.loader._find.system import platform_mismatch, version
from llamaship.tables.backends import BACKENDS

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


_OTHER_KEYS = {*Host.__annotations__, *Card.__annotations__}


def _spell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return _SPELLINGS.get(value.strip().lower(), value.strip().lower())


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _driver(value: object) -> object:
    major, minor = version(str(value))
    if major > 99:
        raise ValueError("give the CUDA version that the driver supports, such as 12.2")
    return f"{major}.{minor}"


def _capability(value: object) -> object:
    text = str(value).strip().lower().removeprefix("sm_").rstrip("af")
    major, minor = divmod(int(text), 10) if re.fullmatch("[0-9]{2,3}", text) else version(text)
    if major < 2:
        raise ValueError("give it with its minor version, such as 12.0")
    return f"{major}.{minor}"


def _gfx_target(value: str) -> str:
    """rocminfo may add features: gfx942:sramecc+:xnack-."""
    if not value.startswith("gfx"):
        raise ValueError("give it as rocminfo does, such as gfx1100")
    return value.partition(":")[0]


Spelled = Annotated[str, BeforeValidator(_spell)]
_Arch = Annotated[str, Field(pattern="^[0-9]{2,3}[af]?$")]


def _libc(value: object) -> object:
    if isinstance(value, str) and not re.match("glibc|musl", value):
        raise ValueError('name the library too, as in "glibc 2.31" or "musl"')
    return value


class _Described(BaseModel):
    """Other keys are passed over, as a recorded machine has many, unless one looks like a slip."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_misspelt_key(cls, data: object) -> object:
        if isinstance(data, dict):
            absent = cls.model_fields.keys() - data.keys()
            for key in data.keys() - cls.model_fields.keys() - _OTHER_KEYS:
                if meant := difflib.get_close_matches(str(key).lower(), absent, 1, 0.8):
                    raise ValueError(f"there is no key {key!r}; did you mean {meant[0]!r}?")
        return data


class _Card(_Described):
    vendor: Spelled
    name: str = "the GPU"
    compute_capability: Annotated[str, BeforeValidator(_capability)] | None = None
    gfx_target: Annotated[Spelled, AfterValidator(_gfx_target)] | None = None
    vulkan: bool | None = None
    kind: Spelled | None = None
    named: bool = False


class _HostFile(_Described):
    os: Spelled
    arch: Spelled
    libc: Annotated[Spelled, AfterValidator(_libc)] | None = None
    cpu_flags: Annotated[list[Spelled], BeforeValidator(_words)]
    cpu_id: str | None = None
    sve_bits: int | None = None
    translated: bool = False
    cuda_driver: Annotated[str, BeforeValidator(_driver)] | None = None
    gpus: Annotated[
        list[_Card], BeforeValidator(lambda value: value or []), Field(max_length=256)
    ] = []
    gpu_problems: dict[str, str] = {}
    faulty_drivers: list[str] = []
    unasked_drivers: list[str] = []
    gpu_signs: list[Literal["nvidia", "amd", "intel"]] = []

    def host(self) -> Host:
        return cast(Host, self.model_dump())


class _Component(BaseModel):
    name: str
    rank: int
    needs: list[str]
    known_faults: list[KnownFault]
    slower_on: list[str] = []


class _CudaCode(BaseModel):
    toolkit: Annotated[str, BeforeValidator(_driver)]
    native: list[_Arch]
    ptx: list[_Arch]
    compression: str


class _GpuComponent(BaseModel):
    name: str
    rank: int
    backend: str
    extra: str
    os: str
    arch: str
    libc: str | None
    cuda: _CudaCode | None
    gfx_targets: list[str] = []


class _Tuned(BaseModel):
    cpu: str | None = None


class _Report(BaseModel):
    format_version: Literal[1]
    host: _HostFile
    components: list[_Component]
    broken: dict[str, str]
    gpu_components: list[_GpuComponent] = []
    gpu_offers: list[_GpuComponent] = []
    gpu_failures: dict[str, dict[str, str]] = {}
    forced: dict[str, str | None]
    tuned: _Tuned = _Tuned()
    error: str | None


class Explanation(BaseModel):
    platform: str | None = None
    cpu: str | None = None
    gpu: str | None = None
    gpu_devices: list[str] = []
    rejected: dict[str, str]
    advice: str | None = None
    error: str | None = None


def explain_host(project: Project, path: Path) -> Explanation:
    host = _read(path, _HostFile).host()
    mismatches = {}
    for platform in project.matrix.platforms:
        if mismatch := platform_mismatch(host, target(platform)):
            mismatches[platform.name] = mismatch
            continue
        choice = choose(host, map(candidate, project.variants_of(platform)))
        gpus = [gpu_candidate(project, platform, v) for v in project.gpu_variants_of(platform)]
        answer = _with_gpu(Explanation(cpu=choice.cpu, rejected=choice.rejected), host, gpus, gpus)
        for variant in project.variants.values():
            if variant.gpu and all(variant.name != gpu["name"] for gpu in gpus):
                reason = not_arm64(host) if BACKENDS[variant.backend].only_on else None
                answer.rejected[variant.name] = reason or f"is not built for {platform.name}"
        answer.platform = platform.name
        return answer
    return Explanation(rejected=mismatches)


def explain_report(path: Path) -> Explanation:
    """Chooses again among what the reporter had installed."""
    report = _read(path, _Report)
    candidates = [cast(Candidate, part.model_dump(mode="json")) for part in report.components]
    only = report.forced.get("cpu")
    choice = choose(report.host.host(), candidates, only, report.broken, report.tuned.cpu)
    installed, offered = (
        [cast(GpuCandidate, part.model_dump()) for part in parts]
        for parts in (report.gpu_components, report.gpu_offers)
    )
    answer = Explanation(cpu=choice.cpu, rejected=choice.rejected, error=report.error)
    forced = report.forced.get("gpu")
    return _with_gpu(answer, report.host.host(), installed, offered, forced, report.gpu_failures)


def _with_gpu(
    answer: Explanation,
    host: Host,
    installed: list[GpuCandidate],
    offered: list[GpuCandidate],
    forced: str | None = None,
    failed: Failures | None = None,
) -> Explanation:
    choice = choose_gpu(host, installed, forced, failed)
    answer.gpu = choice.gpu
    answer.rejected = answer.rejected | choice.rejected
    answer.gpu_devices = [host["gpus"][index]["name"] for index in choice.cards]
    answer.advice = advice(host, installed, offered, forced, failed)
    return answer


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
