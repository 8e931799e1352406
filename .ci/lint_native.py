"""Runs clang-format and clang-tidy on the native files, but for those in older-native-files.txt.

Zig has the headers of every system, so each system's files are checked on any machine.
"""

import itertools
import json
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from llamaship.builder.builder import Builder
from llamaship.builder.cmake import NATIVE
from llamaship.cache import Cache
from llamaship.config.project import load_project
from llamaship.progress import Progress
from llamaship.toolchain import install_headers

TOOLS = Path(sys.argv[1])
HERE = Path(__file__).parent
USUAL_TARGET = "x86_64-linux-gnu"
# By the name of a folder.
OTHER_TARGETS = {
    "windows": "x86_64-windows-gnu",
    "macos": "aarch64-macos",
    "aarch64": "aarch64-linux-gnu",
}
KERNELS = "batches.cpp", "k_quants.cpp"
NAMES = "LRT_COMMIT", "SHIP_BASE", "SHIP_PACKAGE", "SHIP_PREFIX", "SHIP_RELEASE"


def checked_files() -> list[Path]:
    lines = (HERE / "older-native-files.txt").read_text().splitlines()
    older = {NATIVE / line for line in lines if not line.startswith("#")}
    if gone := [str(path) for path in older if not path.exists()]:
        sys.exit(f"older-native-files.txt names files that are gone: {', '.join(gone)}")
    found = {path for path in NATIVE.rglob("*") if path.suffix in (".c", ".h", ".cpp", ".hpp")}
    return sorted(found - older)


def own_options() -> list[str]:
    cache = Cache.of_user(Progress())
    builder = Builder(load_project(HERE.parent / "build_matrix.yaml"), cache)
    upstream = (
        "include",
        "src",
        "ggml/include",
        "ggml/src",
        "ggml/src/ggml-cpu",
        "tools/mtmd",
        "vendor",
    )
    folders = [builder.source() / folder for folder in upstream]
    folders.append(install_headers(cache).folder / "prefix" / "include")
    return [
        *(f"-isystem{folder}" for folder in folders),
        *(f"-I{NATIVE / folder}" for folder in ("core", "core/choice")),
        *(f'-D{name}="name"' for name in NAMES),
        *(f"-DHAS_{feature.upper()}" for feature in builder.facts.has),
        *("-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wno-deprecated-declarations"),
    ]


def system_options(target: str, source: Path) -> list[str]:
    """The folders and macros with which Zig would compile it."""
    is_c = source.suffix == ".c"
    command = [sys.executable, "-m", "ziglang", "cc" if is_c else "c++", "-target", target]
    shown = subprocess.run(
        [*command, "-###", "-c", source, "-o", source.with_suffix(".o")],
        capture_output=True,
        text=True,
        check=False,
    )
    words = shlex.split(next(line for line in shown.stderr.splitlines() if '"-cc1"' in line))
    options = ["-march=haswell"] if source.name.endswith(KERNELS) else []
    options += ["-nostdinc", "-std=gnu11" if is_c else "-std=gnu++17"]
    for option, value in itertools.pairwise(words):
        if option in ("-isystem", "-D"):
            options += [option, value]
        elif option == "-triple":
            options += ["-target", value]
    return options


def units(files: list[Path], scratch: Path) -> list[tuple[str, Path]]:
    """Each target, with a file to check. As in the build, a part's C++ files are taken as one."""
    groups = defaultdict(list)
    for file in files:
        folders = file.relative_to(NATIVE).parts[:-1]
        target = OTHER_TARGETS.get(file.parent.name, USUAL_TARGET)
        if file.suffix == ".cpp" and len(folders) > 1:
            groups[target, f"{folders[1]}.cpp"].append(file)
        elif file.suffix in (".c", ".cpp"):
            groups[target, file.name].append(file)
    found = []
    for (target, name), members in groups.items():
        unit = scratch / f"{target}-{name}"
        unit.write_text("".join(f'#include "{member}"\n' for member in members))
        found.append((target, unit))
    return found


def main() -> int:
    files = checked_files()
    statuses = [subprocess.call([TOOLS / "clang-format", "--dry-run", "--Werror", *files])]
    only = json.dumps([{"name": f"/{file.relative_to(NATIVE)}"} for file in files])
    tidy = [TOOLS / "clang-tidy", "--quiet", f"--config-file={HERE.parent / '.clang-tidy'}"]
    tidy += ["--header-filter=.*", f"--line-filter={only}"]
    own = own_options()

    def check(unit: tuple[str, Path]) -> int:
        return subprocess.call([*tidy, unit[1], "--", *own, *system_options(*unit)])

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        statuses += pool.map(check, units(files, Path(scratch)))
    return int(any(statuses))


sys.exit(main())
