"""The systems: an OS and, for Linux, its C library.

A new one takes a row here, a CMake file of its name in native/, and a folder in
native/core/choice/system/.
"""

from typing import NamedTuple


class System(NamedTuple):
    name: str
    os: str
    # What CMake, Python's `sys.platform` and Node, a wheel's tag, and NuGet call it.
    in_cmake: str
    in_python: str
    in_wheels: str
    in_nuget: str
    # A regular expression that a compiler's triple matches.
    triple: str
    # elf, pe or macho
    file_format: str
    # The names of files, each with {} for the stem.
    library: str
    module: str
    program: str
    # The key of a platform that holds the oldest version that it claims.
    floor: str | None
    # Where a GPU's driver may lie, off the dynamic linker's path.
    driver_folders: tuple[str, ...] = ()


_GLIBC = System(
    name="glibc",
    os="linux",
    in_cmake="Linux",
    in_python="linux",
    in_wheels="manylinux",
    in_nuget="linux",
    triple="linux-gnu",
    file_format="elf",
    library="lib{}.so",
    module="lib{}.so",
    program="{}",
    floor="libc",
    # WSL's and NixOS's.
    driver_folders=("/usr/lib/wsl/lib", "/run/opengl-driver/lib"),
)
_ROWS = (
    _GLIBC,
    _GLIBC._replace(name="musl", in_wheels="musllinux", in_nuget="linux-musl", triple="musl"),
    System(
        name="windows",
        os="windows",
        in_cmake="Windows",
        in_python="win32",
        in_wheels="win",
        in_nuget="win",
        triple="mingw|windows",
        file_format="pe",
        library="{}.dll",
        module="{}.dll",
        program="{}.exe",
        floor=None,
    ),
    System(
        name="macos",
        os="macos",
        in_cmake="Darwin",
        in_python="darwin",
        in_wheels="macosx",
        in_nuget="osx",
        triple="apple|macos",
        file_format="macho",
        library="lib{}.dylib",
        # As upstream names them.
        module="lib{}.so",
        program="{}",
        floor="macos",
    ),
)
SYSTEMS = {row.name: row for row in _ROWS}
# For what does not depend on the C library.
BY_OS = {row.os: row for row in reversed(_ROWS)}
