"""Holds a component to every rule, and lists every violation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from llamaship.audit import cuda, linking, x86
from llamaship.audit.elf import NotElfError, read_elf
from llamaship.build.components import Component
from llamaship.cache import digest, folder_hashes
from llamaship.config.cuda import Cuda
from llamaship.config.schema import Recipe
from llamaship.evidence import Result
from llamaship.stage import contents


@dataclass(frozen=True)
class Policy:
    libc: str
    recipe: Recipe
    needs: Sequence[str] = ()
    signature: Sequence[Sequence[str]] = ()
    build_folders: Sequence[Path] = ()
    cuda: Cuda | None = None
    # Has cuobjdump.
    toolkit: Path | None = None

    @property
    def external(self) -> tuple[str, ...]:
        return self.recipe.driver_libraries + (self.cuda.libraries if self.cuda else ())

    @property
    def digest(self) -> str:
        return digest(
            self.libc,
            self.recipe.model_dump(),
            self.needs,
            self.signature,
            repr(self.cuda),
            folder_hashes(Path(__file__).parent, "*.py"),
            [metadata.version(tool) for tool in ("auditwheel", "iced-x86")],
        )


def audit(component: Component, core: Component, policy: Policy) -> Iterator[Result]:
    own = {Path(name).name for name in core.binaries}
    system = policy.recipe.system_libraries + policy.external
    links = [name for name, file in component.files.items() if file.path.is_symlink()]
    yield from _results("symlinks", component.name, (f"{name} is a symlink" for name in links))
    for name, file in component.binaries.items():
        case = Path(name).name
        try:
            elf = read_elf(file.path, component.symbols / case)
            if elf.machine != "EM_X86_64":
                raise NotElfError(f"it is for {elf.machine}")
        except NotElfError as error:
            yield from _results("format", case, [f"is not an x86-64 library: {error}"])
            return
        uses, allowed = x86.scan(elf), policy.recipe.allowed_instructions
        rules = {
            "instructions": x86.foreign_instructions(elf, uses, policy.needs, allowed),
            "named for": x86.missing_instructions(uses, policy.signature),
            "dependencies": linking.dependencies(elf, own, system),
            "OpenMP": linking.openmp(elf),
            "symbol versions": linking.symbol_versions(elf, own, policy.libc),
            "RPATH": linking.search_paths(elf),
            "build paths": linking.build_paths(elf.data, policy.build_folders),
            "isolation": linking.isolation(elf),
            "driver stub": cuda.driver_stubs(case, elf),
        }
        if not policy.signature:
            del rules["named for"]
        if policy.cuda and policy.toolkit:
            rules["toolkit"] = cuda.other_toolkit(elf, policy.cuda)
            rules["device code"] = _device_code(file.path, policy.cuda, policy.toolkit)
        for rule, violations in rules.items():
            yield from _results(rule, case, violations)
    files = contents(core) | contents(component)
    libraries = {name: files[name] for name in _closure(component, core)}
    untrue = linking.auditwheel(libraries, policy.libc, policy.external)
    yield from _results("manylinux", component.name, untrue)


def audit_metal(module: Path, macos: str, folders: Sequence[Path]) -> Iterator[Result]:
    # Imported late: LIEF is large, and nothing else needs it.
    from llamaship.audit.macho import metal_rules

    for rule, violations in metal_rules(module, macos, folders).items():
        yield from _results(rule, module.name, violations)


def _device_code(module: Path, asked: Cuda, toolkit: Path) -> Iterator[str]:
    try:
        yield from cuda.differences(cuda.read_device_code(module, toolkit), asked)
    except cuda.UnreadableError as error:
        yield f"has no device code that can be read: {error}"


def _closure(component: Component, core: Component) -> set[str]:
    """The component's binaries and those of the core that they name, directly or not."""
    available = core.binaries | component.binaries
    found, pending = set(component.binaries), list(component.binaries)
    while pending:
        data = available[pending.pop()].path.read_bytes()
        pending += [n for n in available.keys() - found if Path(n).name.encode() + b"\0" in data]
        found.update(pending)
    return found


def _results(rule: str, case: str, violations: Iterable[str]) -> list[Result]:
    failures = [Result(group=rule, case=case, problem=problem) for problem in violations]
    return failures or [Result(group=rule, case=case)]
