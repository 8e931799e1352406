"""The defences that native/hardening.cmake asks for, as they show in a file."""

from collections.abc import Collection, Iterator

from llamaship.audit.code import Code
from llamaship.audit.elf import Elf

# Only some functions get a guard, or call a checked function. A file with less code may have none.
_SURELY_SHOWS = 20_000
_GUARD = "__stack_chk_fail"


def of_elf(elf: Elf, name: str, *, can_fortify: bool) -> Iterator[str]:
    if not (elf.binds_now and elf.has_relro):
        yield "leaves its table of imports writable: it is linked without -z now or -z relro"
    # The C++ library comes compiled with the toolchain.
    if name.endswith("-cxx.so"):
        return
    # Zig may link in a copy of its own, which is no dynamic symbol.
    yield from stack_guards(elf.code, [*elf.symbols, *(name for *_, name in elf.code.functions)])
    is_fortified = any(
        symbol.startswith("__") and symbol.endswith("_chk") for symbol in elf.symbols
    )
    if can_fortify and _is_large(elf.code) and not is_fortified:
        yield "calls no checked function: it is compiled without _FORTIFY_SOURCE"


def stack_guards(code: Code, symbols: Collection[str]) -> Iterator[str]:
    if _is_large(code) and not any(name.endswith(_GUARD) for name in symbols):
        yield "has no stack protector"


def _is_large(code: Code) -> bool:
    return sum(len(run) for _, run in code.runs) >= _SURELY_SHOWS
