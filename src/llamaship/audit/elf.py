"""What the audit needs to know of an ELF file."""

import io
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection
from elftools.elf.sections import NoteSection, SymbolTableSection
from elftools.elf.segments import InterpSegment

from llamaship.audit.code import Code, FormatError
from llamaship.tables.architectures import ARCHITECTURES

# The bit that says so in each of these entries.
_NOW = {"DT_FLAGS": 0x8, "DT_FLAGS_1": 0x1}
_ARCHS = {row.elf_machine: row.name for row in ARCHITECTURES.values()}


@dataclass(frozen=True)
class Elf:
    arch: str
    code: Code
    needed: list[str]
    search_paths: list[str]
    # (library, version) for each symbol version that it needs.
    versions: list[tuple[str, str]]
    # Dynamic symbols, defined or not, and those with GNU-unique binding.
    symbols: list[str]
    unique_symbols: list[str]
    defined: list[str]
    executable_stack: bool
    binds_now: bool
    has_relro: bool
    # The largest page with which it can be mapped.
    page_size: int
    interpreter: str | None
    fat_binaries: bytes


def read_elf(path: Path, symbols: Path) -> Elf:
    """`symbols` holds the names that stripping removed; it counts if the build ids agree."""
    try:
        return _read(ELFFile(io.BytesIO(path.read_bytes())), symbols)
    # pyelftools lets its parser's own errors through on a damaged file.
    except (ELFError, ConstructError, AssertionError, ValueError, OverflowError) as error:
        raise FormatError(str(error) or "it is damaged") from None


def _read(elf: ELFFile, symbols: Path) -> Elf:
    code = [
        (section["sh_addr"], section.data())
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
    ]
    executable = any(segment["p_flags"] & P_FLAGS.PF_X for segment in elf.iter_segments("PT_LOAD"))
    if not code and (executable or not elf.num_sections()):
        raise FormatError("it has no code section")
    named = elf
    if symbols.is_file():
        twin = ELFFile(io.BytesIO(symbols.read_bytes()))
        named = twin if _build_id(twin) == _build_id(elf) else elf
    tags = [
        tag
        for segment in elf.iter_segments()
        if isinstance(segment, DynamicSegment)
        for tag in segment.iter_tags()
    ]

    def strings(*kinds: str) -> list[str]:
        return [
            getattr(tag, kind) for tag in tags for kind in kinds if tag["d_tag"][3:].lower() == kind
        ]

    table = elf.get_section_by_name(".dynsym")
    dynamic = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
    device = elf.get_section_by_name(".nv_fatbin") or elf.get_section_by_name(".hip_fatbin")
    stacks = [segment["p_flags"] for segment in elf.iter_segments("PT_GNU_STACK")]
    return Elf(
        arch=_ARCHS.get(elf["e_machine"], elf["e_machine"]),
        code=Code(code, _functions(named)),
        needed=strings("needed"),
        search_paths=[part for value in strings("rpath", "runpath") for part in value.split(":")],
        versions=[
            (str(library.name), version.name)
            for section in elf.iter_sections()
            if isinstance(section, GNUVerNeedSection)
            for library, versions in section.iter_versions()
            for version in versions
        ],
        symbols=[symbol.name for symbol in dynamic],
        unique_symbols=[s.name for s in dynamic if s["st_info"]["bind"] == "STB_LOOS"],
        defined=[symbol.name for symbol in dynamic if symbol["st_shndx"] != "SHN_UNDEF"],
        executable_stack=not stacks or bool(stacks[0] & P_FLAGS.PF_X),
        binds_now=any(
            tag["d_tag"] == "DT_BIND_NOW" or tag["d_val"] & _NOW.get(tag["d_tag"], 0)
            for tag in tags
        ),
        has_relro=bool(list(elf.iter_segments("PT_GNU_RELRO"))),
        page_size=min((segment["p_align"] for segment in elf.iter_segments("PT_LOAD")), default=0),
        interpreter=next(
            (s.get_interp_name() for s in elf.iter_segments() if isinstance(s, InterpSegment)), None
        ),
        fat_binaries=device.data() if device else b"",
    )


def _build_id(elf: ELFFile) -> object:
    section = elf.get_section_by_name(".note.gnu.build-id")
    notes = section.iter_notes() if isinstance(section, NoteSection) else ()
    return [note["n_desc"] for note in notes]


def _functions(elf: ELFFile) -> list[tuple[int, int, str]]:
    table = elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym")
    return sorted(
        (symbol["st_value"], symbol["st_value"] + symbol["st_size"], symbol.name)
        for symbol in (table.iter_symbols() if isinstance(table, SymbolTableSection) else ())
        if symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_size"]
    )
