"""Holds a component to every rule, and lists every violation."""

import importlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from llamaship.artifacts.component import Component
from llamaship.artifacts.evidence import Result
from llamaship.artifacts.stage import contents
from llamaship.audit import cuda, hardening, linking, rocm
from llamaship.audit.code import (
    Code,
    FormatError,
    UnreadableError,
    Use,
    foreign_instructions,
    missing_instructions,
)
from llamaship.audit.elf import read_elf
from llamaship.cache import digest, folder_hashes
from llamaship.config.rocm import Rocm
from llamaship.config.schema import Platform, Recipe
from llamaship.config.variants import DeviceCode

if TYPE_CHECKING:
    from llamaship.audit.pe import Pe

# By rule: its violations, or why it cannot be applied.
Findings = dict[str, Iterable[str] | str]

# Windows 10 does not start without it, and Microsoft's runtime counts on that.
_ON_ANY_WINDOWS = ("prefetchw",)
_NO_SYMBOLS = "there are no symbols to tell by"


@dataclass(frozen=True)
class Policy:
    platform: Platform
    recipe: Recipe
    needs: Sequence[str] = ()
    signature: Sequence[Sequence[str]] = ()
    build_folders: Sequence[Path] = ()
    code: DeviceCode | None = None
    # Of a CUDA module. It has cuobjdump.
    toolkit: Path | None = None

    @property
    def external(self) -> tuple[str, ...]:
        makers = self.code.libraries(self.platform.os) if self.code else ()
        return self.recipe.driver_libraries + makers

    @property
    def digest(self) -> str:
        disassembler = self.platform.architecture.disassembler
        return digest(
            self.platform.model_dump(include={"os", "arch", "libc", "macos"}),
            self.recipe.model_dump(),
            self.needs,
            self.signature,
            repr(self.code),
            folder_hashes(Path(__file__).parent, "*.py"),
            [metadata.version(tool) for tool in ("auditwheel", "lief", disassembler)],
        )


def audit(component: Component, core: Component, policy: Policy) -> Iterator[Result]:
    own = {Path(name).name for name in core.binaries | component.binaries}
    for name, file in component.binaries.items():
        case = Path(name).name
        results = audit_file(file.path, case, component.symbols / case, own, policy)
        yield from results
        if results[0].group == "format":
            return
    if policy.platform.system.name == "glibc":
        files = contents(core) | contents(component)
        libraries = {name: files[name] for name in _closure(component, core)}
        platform = policy.platform
        untrue = linking.auditwheel(libraries, str(platform.libc), platform.arch, policy.external)
        yield from _results("manylinux", component.name, untrue)


def audit_file(
    path: Path, name: str, symbols: Path, own: Collection[str] | None, policy: Policy
) -> list[Result]:
    """`name` is the one that it ships under, and `own` holds all such names if they are known."""
    platform = policy.platform
    examine = {"elf": _elf, "pe": _pe, "macho": _macho}[platform.system.file_format]
    try:
        findings = examine(path, name, symbols, own or (), policy)
    except FormatError as error:
        kind = f"an {platform.architecture.title}"
        return _results("format", name, [f"is not {kind} library for {platform.os}: {error}"])
    findings["build paths"] = linking.build_paths(path.read_bytes(), policy.build_folders)
    return [result for rule, found in findings.items() for result in _results(rule, name, found)]


def _elf(path: Path, name: str, symbols: Path, own: Collection[str], policy: Policy) -> Findings:
    elf = read_elf(path, symbols)
    libc = str(policy.platform.libc)
    if elf.arch != policy.platform.arch:
        raise FormatError(f"it is for {elf.arch}")
    # musl is one library, and a musllinux wheel may count on no other.
    musl = policy.platform.system.name == "musl"
    system = ("libc.so",) if musl else policy.recipe.system_libraries + policy.external
    # musl has no checked functions, and an old glibc offers none to Clang's C++.
    can_fortify = not musl and not isinstance(policy.code, Rocm)
    return {
        **_instructions(elf.code, _scan(elf.code, policy.platform), policy),
        "dependencies": [*linking.dependencies(elf, own, system), *linking.c_library(elf, libc)],
        "OpenMP": linking.openmp(elf),
        "symbol versions": linking.symbol_versions(elf, own, libc),
        "RPATH": linking.search_paths(elf),
        "isolation": linking.isolation(elf),
        "hardening": hardening.of_elf(elf, name, can_fortify=can_fortify),
        "page size": linking.pages(elf, policy.platform.architecture.page_bytes),
        **_gpu(path, name, elf.needed, elf.defined, policy),
    }


def _pe(path: Path, name: str, symbols: Path, own: Collection[str], policy: Policy) -> Findings:
    # Imported late, as are Mach-O's rules: LIEF is large, and Linux does not need it.
    from llamaship.audit import pe

    file = pe.read_pe(path, symbols)
    if file.machine != policy.platform.architecture.pe_machine:
        raise FormatError(f"it is for {file.machine}")
    uses = _scan(file.code, policy.platform)
    examine = {"x86_64": _x86_pe, "aarch64": _arm_pe}[policy.platform.arch]
    return examine(file, uses, policy) | {
        "imports": pe.imports(file, own, policy.recipe.system_libraries + policy.external),
        "protections": pe.protections(file),
        **_gpu(path, name, file.needed, file.defined, policy),
    }


def _x86_pe(file: "Pe", uses: Sequence[Use], policy: Policy) -> Findings:
    from llamaship.audit import x86, x86_guards

    policy = replace(policy, needs=(*policy.needs, *_ON_ANY_WINDOWS))
    if not file.by_gnu:
        return _instructions(file.code, x86_guards.unguarded(file.code, uses), policy)
    # The protector's code is linked in, so only the symbols from before stripping show it.
    names = [function for _, _, function in file.code.functions]
    return _instructions(file.code, uses, policy) | {
        "stack alignment": x86.misaligned_moves(file.code),
        "hardening": hardening.stack_guards(file.code, names) if names else _NO_SYMBOLS,
    }


def _arm_pe(file: "Pe", uses: Sequence[Use], policy: Policy) -> Findings:
    return _instructions(file.code, uses, policy) | {"hardening": _NO_SYMBOLS}


def _macho(path: Path, name: str, symbols: Path, own: Collection[str], policy: Policy) -> Findings:
    from llamaship.audit.macho import MachO

    file = MachO(path)
    platform = policy.platform
    rules = file.rules(platform.architecture, str(platform.macos), own)
    findings: Findings = {rule: list(violations) for rule, violations in rules.items()}
    if policy.recipe.target == "ggml-metal":
        findings["shaders"] = list(file.metal())
    if findings["architecture"]:
        return findings
    code = file.code
    findings["hardening"] = hardening.stack_guards(code, file.symbols)
    return findings | _instructions(code, _scan(code, platform), policy)


def _scan(code: Code, platform: Platform) -> list[Use]:
    """Imported late: a machine may lack another architecture's disassembler."""
    scanner = importlib.import_module(f"llamaship.audit.{platform.architecture.scanner}")
    return list(scanner.scan(code))


def _instructions(code: Code, uses: Sequence[Use], policy: Policy) -> Findings:
    allowed = policy.recipe.allowed_instructions
    findings: Findings = {"instructions": foreign_instructions(code, uses, policy.needs, allowed)}
    if policy.signature:
        findings["named for"] = missing_instructions(uses, policy.signature)
    return findings


def _gpu(
    path: Path, name: str, needed: Collection[str], defined: Collection[str], policy: Policy
) -> Findings:
    findings: Findings = {"driver stub": cuda.driver_stubs(name, defined)}
    asked = policy.code
    try:
        if isinstance(asked, Rocm):
            findings["toolkit"] = rocm.other_toolkit(needed, asked)
            findings["device code"] = rocm.differences(rocm.read_device_code(path), asked)
        elif asked and policy.toolkit:
            findings["toolkit"] = cuda.other_toolkit(needed, asked, policy.platform.os)
            found = cuda.read_device_code(path, policy.toolkit)
            findings["device code"] = cuda.differences(found, asked)
    except UnreadableError as error:
        findings["device code"] = [f"has no device code that can be read: {error}"]
    return findings


def _closure(component: Component, core: Component) -> set[str]:
    """The component's binaries and those of the core that they name, directly or not."""
    available = core.binaries | component.binaries
    found = set(component.binaries)
    pending = list(component.binaries)
    while pending:
        data = available[pending.pop()].path.read_bytes()
        pending += [n for n in available.keys() - found if Path(n).name.encode() + b"\0" in data]
        found.update(pending)
    return found


def _results(rule: str, case: str, found: Iterable[str] | str) -> list[Result]:
    if isinstance(found, str):
        return [Result(group=rule, case=case, skipped=found)]
    failures = [Result(group=rule, case=case, problem=problem) for problem in found]
    return failures or [Result(group=rule, case=case)]
