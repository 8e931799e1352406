"""The ABI description against the compiler, and ctypes declarations against the description."""

import ctypes
import json
import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from llamaship.builder.abi import declarations
from llamaship.builder.abi.description import _read, describe_abi
from llamaship.loader._binding.stand_in import compare

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("llama", "mtmd", "mtmd-helper", "stdio"))


@pytest.fixture(scope="module")
def describe(pipeline, cache):
    def read(project):
        return json.loads(describe_abi(project, pipeline.builder.source, cache).read_bytes())

    return read


@pytest.fixture(scope="module")
def abi(describe, project):
    return describe(project.for_platform("linux-x86_64"))


def records(abi):
    return {spelling: found for spelling, found in abi["types"].items() if "fields" in found}


def in_c(abi, spelling):
    """A struct with no tag is named after its typedef, or after the field that it is."""
    tag = spelling.partition(" ")[2]
    owner, _, field = tag.partition(".")
    if field:
        return f"__typeof__((({in_c(abi, f'struct {owner}')} *)0)->{field})"
    return tag if abi["types"].get(tag, {}).get("name") == tag else spelling


def test_a_c_program_prints_the_same_numbers(abi, installed, compile_c, tmp_path):
    expected = dict(abi["constants"])
    for spelling, found in abi["types"].items():
        if "size" in found and re.fullmatch(r"(enum )?(llama|ggml|gguf|mtmd)_\w+", spelling):
            expected[f"sizeof({spelling})"] = found["size"]
        expected |= found.get("values", {})
    for spelling, found in records(abi).items():
        expected[f"sizeof({(name := in_c(abi, spelling))})"] = found["size"]
        for field in found["fields"]:
            expected[f"offsetof({name}, {field['name']})"] = field["offset"]
            expected[f"sizeof((({name} *)0)->{field['name']})"] = field["size"]
    lines = "".join(f'printf("%lld\\n", (long long)({text}));\n' for text in expected)
    source = f"{HEADERS}int main(void) {{\n{lines}}}"
    program = compile_c(tmp_path / "numbers", source, f"-I{installed}/include")
    printed = map(int, subprocess.check_output([program]).split())
    assert dict(zip(expected, printed, strict=True)) == expected
    assert "offsetof(struct llama_context_params, n_ctx)" in expected
    assert {"LLAMA_POOLING_TYPE_UNSPECIFIED", "LLAMA_DEFAULT_SEED"} <= expected.keys()


def test_the_compiler_accepts_each_signature(abi, installed, compile_c, tmp_path):
    lines = []
    for name, function in abi["functions"].items():
        listed = ", ".join([*function["parameters"], *["..."] * function["variadic"]]) or "void"
        # A pointer to a function is spelled from left to right, which C does not read.
        if "(" not in listed + function["returns"]:
            lines += [f"{function['returns']} ({name})({listed});", f"{function['declaration']};"]
    assert len(lines) > 1.9 * len(abi["functions"])
    options = "-c", "-w", f"-I{installed}/include"
    assert compile_c(tmp_path / "again.o", HEADERS + "\n".join(lines), *options).exists()


def test_every_function_of_llama_h_is_described_and_exported(abi, installed):
    with (installed / "lib" / "libllama.so").open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        exported = {s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF"}
    described = {name for name, found in abi["functions"].items() if found["header"] == "llama.h"}
    assert described == {name for name in exported if name.startswith("llama_")}


def test_the_release_carries_it(abi, dist, installed, project):
    assert json.loads((dist / "abi" / "linux-x86_64.json").read_bytes()) == abi
    assert json.loads((installed / "share" / "abi.json").read_bytes()) == abi
    assert (abi["format_version"], abi["commit"]) == (1, project.source.commit)
    assert [name for name in records(abi) if not declarations.OURS.search(name)] == []


def assert_alike(other, abi):
    """The headers use no `long`, so that every 64-bit platform has the same layouts."""
    assert records(other) == records(abi)
    assert (other["functions"], other["constants"]) == (abi["functions"], abi["constants"])


@pytest.mark.parametrize("platform", ["linux-aarch64", "linux-musl-x86_64", "windows-x86_64"])
def test_other_compilers_describe_the_same(describe, project, abi, platform):
    assert_alike(describe(project.for_platform(platform)), abi)


def test_mach_o_from_zig_as_a_stand_in_for_apples_compiler(abi, installed, zig, tmp_path):
    (tmp_path / "llama.cpp").symlink_to(installed / "include")

    def compile_c(text, output, *options):
        (tmp_path / "abi.c").write_text(text)
        command = [*zig, "-target", "aarch64-macos", "-Illama.cpp", "-w", *options]
        subprocess.run([*command, "abi.c", "-o", output], cwd=tmp_path, check=True)
        return tmp_path / output

    described = _read(HEADERS, compile_c, "macos")
    assert_alike(dict(zip(("functions", "types", "constants"), described, strict=True)), abi)


def test_only_declared_functions_are_found():
    text = """
# 1 "/usr/include/stdio.h"
int puts(const char *);
# 1 "llama.cpp/include/llama.h"
typedef void (*llama_callback)(int);
extern void (*llama_pointer)(void);
struct llama_table { int (*member)(void); } __attribute__((aligned(8)));
static inline int llama_inline(void) { return other("};"); }
__attribute__((visibility("default"))) struct llama_table * llama_old(int n[2], ...)
    __attribute__((deprecated("use (another);")));
_Noreturn extern void llama_stop(void);
"""
    assert declarations.functions(text, "llama.cpp/") == {
        "llama_old": ("llama.h", "struct llama_table * llama_old(int n[2], ...)"),
        "llama_stop": ("llama.h", "_Noreturn void llama_stop(void)"),
    }


def test_only_integer_macros_are_found():
    bodies = {"A": "0xFFu", "B": "(LLAMA_A << 1)", "C": '"a"', "D": "1.5", "E": "extern", "F": "-1"}
    text = "".join(f"#define LLAMA_{name} {body}\n" for name, body in bodies.items())
    text += "#define LLAMA_G(x) 1\n#define OTHER 1\n#define LLAMA_H\n"
    assert declarations.integer_macros(text) == ["LLAMA_A", "LLAMA_B", "LLAMA_F"]


BINDING = """
class llama_token_data(Structure):
    _fields_ = [("id", c_int32), ("logit", c_float), ("p", c_float)]
class Candidates(Structure):
    _fields_ = [("data", POINTER(llama_token_data)), ("size", c_size_t), ("selected", c_int64),
                ("sorted", c_bool)]
class Value(Union):
    _fields_ = [("val_i64", c_int64), ("val_str", c_char * 128)]
class llama_model_kv_override(Structure):
    _fields_ = [("tag", c_int), ("key", c_char * 128), ("value", Value)]
LLAMA_POOLING_TYPE_MEAN, LLAMA_DEFAULT_SEED, GGML_TYPE_COUNT = 1, -1, 0
lib.llama_sampler_apply.argtypes = [c_void_p, POINTER(Candidates)]
lib.llama_get_logits_ith.argtypes = [c_void_p, c_int32]
lib.llama_get_logits_ith.restype = POINTER(c_float)
lib.llama_log_set.argtypes = [CFUNCTYPE(None, c_int, c_char_p, c_void_p), c_void_p]
lib.lrt_load_module.argtypes = [c_char_p]
"""


def compared(abi, source):
    def declare(library):
        exec(source, namespace := {**vars(ctypes), "lib": library})
        return [namespace]

    return compare(abi, declare)


def test_a_right_binding_has_no_differences(abi):
    found = compared(abi, BINDING)
    assert (found.differences, set(found.notes)) == ({}, {"GGML_TYPE_COUNT", "lrt_load_module"})
    assert (found.functions, len(found.structs), found.constants) == (4, 3, 3)


def test_a_binding_may_do_without_a_function(abi):
    found = compared(abi, 'if hasattr(lib, "llama_gone"): lib.llama_gone.argtypes = []')
    assert (found.functions, found.differences) == (0, {})


@pytest.mark.parametrize(
    ("old", "new", "name", "how"),
    [
        (
            '"logit", c_float), ("p"',
            '"p", c_float), ("logit"',
            "llama_token_data.p",
            "is at offset 4, but at 8 in C",
        ),
        ('"id", c_int32', '"id", c_float', "llama_token_data.id", "is c_float of 4 bytes"),
        (', ("p", c_float)', "", "llama_token_data.p", "is missing; in C it is at offset 8"),
        ('"selected"', '"chosen"', "llama_token_data_array.chosen", "is not a field in C"),
        ('"key", c_char * 128', '"key", c_char * 64', "llama_model_kv_override", "has 200 bytes"),
        ("= 1, -1", "= 2, -1", "LLAMA_POOLING_TYPE_MEAN", "is 2, but 1 in C"),
        ("[c_void_p, c_int32]", "[c_void_p]", "llama_get_logits_ith", "takes 1 arguments, but 2"),
        ("c_void_p, c_int32", "c_void_p, c_int64", "llama_get_logits_ith", "as argument 2"),
        ("POINTER(c_float)", "c_int", "llama_get_logits_ith", "returns c_int, but float * in C"),
        ("POINTER(c_float)", "POINTER(c_double)", "llama_get_logits_ith", "returns LP_c_double"),
        ("None, c_int, ", "None, ", "llama_log_set", "but ggml_log_callback in C"),
        ("llama_sampler_apply", "llama_gone", "llama_gone", "is not a function of this runtime"),
    ],
)
def test_a_mistake_is_named(abi, old, new, name, how):
    assert old in BINDING
    assert how in compared(abi, BINDING.replace(old, new)).differences[name]
