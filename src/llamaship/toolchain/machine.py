"""The compilers that may not be redistributed, and so come from the build machine."""

import functools
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from llamaship.errors import InputError

_FROM_VISUAL_STUDIO = ("PATH", "INCLUDE", "LIB", "LIBPATH", "SYSTEMROOT", "COMSPEC", "PATHEXT")


@dataclass(frozen=True)
class Installed:
    c: str
    cxx: str
    # It stands in the cache key for the hash that a pinned compiler has.
    version: str
    environment: dict[str, str]


@functools.cache
def installed(compiler: str, toolset: str | None = None) -> Installed:
    return _xcode() if compiler == "apple" else _visual_studio(toolset)


def _xcode() -> Installed:
    def xcrun(*arguments: str) -> str:
        return _ask(["xcrun", "--sdk", "macosx", *arguments], "Xcode's command line tools")

    c = xcrun("--find", "clang")
    sdk = xcrun("--show-sdk-version")
    version = f"{xcrun('clang', '--version').splitlines()[0]}, SDK {sdk}"
    path = f"{Path(c).parent}:/usr/bin:/bin"
    environment = {"PATH": path, "SDKROOT": xcrun("--show-sdk-path")}
    return Installed(c=c, cxx=f"{c}++", version=version, environment=environment)


def _visual_studio(toolset: str | None) -> Installed:
    what = "Visual Studio 2022 with its C++ tools" + (f" of version {toolset}" if toolset else "")
    programs = os.environ.get("PROGRAMFILES(X86)", "")
    finder = str(Path(programs, "Microsoft Visual Studio", "Installer", "vswhere.exe"))
    # nvcc refuses a Visual Studio that is newer than itself.
    query = ["-latest", "-version", "[17,18)", "-products", "*", "-property", "installationPath"]
    script = Path(_ask([finder, *query], what), "VC", "Auxiliary", "Build", "vcvars64.bat")
    older = [f"-vcvars_ver={toolset}"] if toolset else []
    lines = _ask(["cmd", "/d", "/c", "call", str(script), *older, "&&", "set"], what).splitlines()
    values = {name.upper(): value for name, _, value in (line.partition("=") for line in lines)}
    # The script can report a toolset that it lacks, and still succeed.
    if not all(name in values for name in ("VCTOOLSINSTALLDIR", *_FROM_VISUAL_STUDIO)):
        raise _lacking(what)
    cl = str(Path(values["VCTOOLSINSTALLDIR"], "bin", "Hostx64", "x64", "cl.exe"))
    version = f"MSVC {values['VCTOOLSVERSION']}, SDK {values['UCRTVERSION']}"
    environment = {name: values[name] for name in _FROM_VISUAL_STUDIO}
    return Installed(c=cl, cxx=cl, version=version, environment=environment)


def _ask(command: Sequence[str], what: str) -> str:
    try:
        answer = subprocess.check_output(command, text=True, errors="replace", timeout=300).strip()
    except (OSError, subprocess.SubprocessError):
        answer = ""
    if not answer:
        raise _lacking(what)
    return answer


def _lacking(what: str) -> InputError:
    return InputError(f"this build needs {what}, which this machine lacks")
