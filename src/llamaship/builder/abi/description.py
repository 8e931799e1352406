"""Has the platform's compiler describe the pinned headers, as docs/reference/formats.md says."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from llamaship.builder.abi import declarations, dwarf
from llamaship.builder.compilers import compilers
from llamaship.cache import Cache, code_digest, digest
from llamaship.config.project import Project
from llamaship.loader._binding.types import Abi, AbiFunction, AbiType
from llamaship.process import run_logged
from llamaship.toolchain import compiler_identity, install_toolchain

_HEADERS = ("include/llama.h", "tools/mtmd/mtmd.h", "tools/mtmd/mtmd-helper.h")
_FOLDERS = ("include", "ggml/include", "tools/mtmd")
_LINK = "llama.cpp"
_MARK = "ship_"


def describe_abi(project: Project, source: Callable[[], Path], cache: Cache) -> Path:
    """The description's file, for the project's pin and platform."""
    platform = project.platform
    pin = project.source
    toolchain = project.toolchains[str(platform.toolchain)]

    def make(entry: Path) -> None:
        tree = source()
        with (
            cache.workspace(f"abi-{platform.name}") as work,
            cache.progress.task(f"describe the ABI of {pin.commit[:9]}"),
        ):
            (work / _LINK).symlink_to(tree, target_is_directory=True)
            tools = install_toolchain(toolchain, cache)
            compiler = compilers(tools, platform, work, cache.root)
            compiler.write_scripts()
            log = cache.log("abi")
            env = {"PATH": str(tools.bin), "LC_ALL": "C", **compiler.environment}
            env |= dict.fromkeys(("HOME", "TMPDIR", "TMP", "TEMP"), str(work))

            def compile_c(text: str, output: str, *options: str) -> Path:
                (work / "abi.c").write_text(text, encoding="utf-8")
                folders = [f"-I{_LINK}/{folder}" for folder in _FOLDERS]
                command = [str(compiler.c), "-std=gnu11", "-w", *folders, *options, "abi.c"]
                run_logged("Reading the headers", [*command, "-o", output], log, cwd=work, env=env)
                return work / output

            includes = "".join(
                f'#include "{Path(name).name}"\n' for name in _HEADERS if (tree / name).exists()
            )
            functions, types, constants = _read(includes, compile_c, platform.os)
        abi: Abi = {
            "format_version": 1,
            "commit": pin.commit,
            "platform": platform.name,
            "functions": functions,
            "types": types,
            "constants": constants,
        }
        (entry / "abi.json").write_bytes(json.dumps(abi, separators=(",", ":")).encode())

    code = code_digest(sys.modules[__name__], declarations, dwarf)
    key = digest(pin.commit, pin.built_tree, platform.name, compiler_identity(toolchain), code)[:16]
    return cache.entry("abis", f"{platform.name}-{key}", make) / "abi.json"


def _read(
    includes: str, compile_c: Callable[..., Path], os: str
) -> tuple[dict[str, AbiFunction], dict[str, AbiType], dict[str, int]]:
    def preprocessed(*options: str) -> str:
        return compile_c(includes, "abi.i", "-E", *options).read_text("utf-8", "replace")

    declared = declarations.functions(preprocessed(), f"{_LINK}/")
    # A compiler describes neither a function that is only declared, nor a macro.
    lines = [f"__typeof__({name}) *{_MARK}{name} = 0;\n" for name in declared]
    for name in declarations.integer_macros(preprocessed("-dM")):
        lines.append(f"enum {{ {_MARK}{name} = {name} }} {_MARK}{name}_;\n")
    debugging = "-g", "-gdwarf-4", "-fno-eliminate-unused-debug-types"
    compiled = compile_c(includes + "".join(lines), "abi.o", "-c", "-O0", *debugging)

    types = dwarf.Types()
    functions = dict[str, AbiFunction]()
    constants = dict[str, int]()
    for entry in dwarf.top_entries(compiled, os):
        name = (dwarf.value(entry, "name") or "").removeprefix(_MARK)
        kind = dwarf.tag(entry)
        if kind == "enumeration_type":
            found = {n.removeprefix(_MARK): v for n, v in dwarf.enumerators(entry).items()}
            constants |= {n: v for n, v in found.items() if declarations.OURS.match(n)}
        if kind == "variable" and name in declared:
            while dwarf.tag(entry) != "subroutine_type":
                entry = dwarf.target(entry)  # noqa: PLW2901
            signature = types.signature(entry)
            (header, declaration) = declared[name]
            functions[name] = {
                "header": header,
                "declaration": declaration,
                "returns": signature["returns"],
                "parameters": signature["parameters"],
                "variadic": signature["variadic"],
            }
        elif kind.endswith(("_type", "typedef")) and declarations.OURS.match(name):
            types.add(entry)
    # Fields and values stand once, under the type's own spelling; other spellings name it.
    table = {
        spelling: described
        if spelling == f"{described['kind']} {described.get('name')}"
        else _without_members(described)
        for spelling, described in sorted(types.table.items())
    }
    return dict(sorted(functions.items())), table, dict(sorted(constants.items()))


def _without_members(described: AbiType) -> AbiType:
    brief = described.copy()
    brief.pop("fields", None)
    brief.pop("values", None)
    return brief
