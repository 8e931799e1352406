"""`check-binding` on cffi's two ABI modes, against a small description."""

import sys

import cffi
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from llamaship.loader._cli.check_binding import _compare


def field(name, offset, size, spelling):
    return {"name": name, "offset": offset, "size": size, "type": spelling}


def function(returns, *parameters):
    return {"returns": returns, "parameters": list(parameters), "variadic": False}


PARAMS = [
    field("batch", 0, 4, "int"),
    field("scale", 4, 4, "float"),
    field("next", 8, 8, "struct llama_params *"),
    field("progress", 16, 8, "callback"),
    field("whole", 24, 4, "int"),
    field("part", 24, 4, "float"),
    field("key", 28, 4, "char[4]"),
]
ABI = {
    "functions": {
        "llama_defaults": function("struct llama_params"),
        "llama_use": function("int", "struct llama_params *", "float"),
    },
    "types": {
        "void": {"kind": "void"},
        "char": {"kind": "int", "size": 1},
        "int": {"kind": "int", "size": 4},
        "float": {"kind": "float", "size": 4},
        "char[4]": {"kind": "array", "size": 4, "of": "char", "count": 4},
        "callback": {"kind": "pointer", "size": 8, "to": "void (float)"},
        "void (float)": {"kind": "function", **function("void", "float")},
        "struct llama_params *": {"kind": "pointer", "size": 8, "to": "struct llama_params"},
        "struct llama_params": {
            "kind": "struct",
            "name": "llama_params",
            "size": 32,
            "fields": PARAMS,
        },
    },
    "constants": {"LLAMA_KIND_B": 1, "LLAMA_MOST": 16},
}
DECLARATIONS = """
#define LLAMA_MOST 16
enum llama_kind { LLAMA_KIND_A, LLAMA_KIND_B };
struct llama_opaque;
typedef void llama_handler(float);
struct llama_params {
    int batch; float scale; struct llama_params *next; void (*progress)(float);
    union { int whole; float part; };
    char key[4];
};
struct llama_params llama_defaults(void);
int llama_use(struct llama_params *, float);
void *ggml_backend_rpc_reg(void);
size_t strlen(const char *);
"""
USE = """
lib = ffi.dlopen("/nowhere/libllama.so")
assert lib.llama_use(ffi.NULL, 1) == lib.llama_defaults().batch == 0
assert lib.LLAMA_KIND_A == 0 and not hasattr(lib, "llama_undeclared")
assert ffi.dlopen(None).strlen(b"real") == 4
"""


@pytest.fixture(params=["in line", "out of line"])
def check(request, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(declarations, use=""):
        file = tmp_path / "own_binding.py"
        if request.param == "in line":
            file.write_text(f"from cffi import FFI\nffi = FFI()\nffi.cdef({declarations!r})\n")
        else:
            ffi = cffi.FFI()
            ffi.cdef(declarations)
            ffi.set_source("own_binding", None)
            ffi.emit_python_code(str(file))
        file.write_text(file.read_text() + use)
        return _compare("own_binding", ABI)

    yield run
    sys.modules.pop("own_binding", None)


def test_a_binding_that_fits_may_call_the_library_while_it_is_imported(check):
    real = cffi.FFI
    found = check(DECLARATIONS, USE)
    assert (found.differences, list(found.notes)) == ({}, ["ggml_backend_rpc_reg"])
    assert (found.functions, found.constants, len(found.structs)) == (2, 2, 1)
    assert cffi.FFI is real


@pytest.mark.parametrize(
    ("old", "new", "name", "message"),
    [
        ("int llama_use", "double llama_use", "llama_use", "returns double, but int in C"),
        ("*, float", "*", "llama_use", "takes 1 arguments, but 2 in C"),
        ("llama_use", "llama_gone", "llama_gone", "is not a function of this runtime"),
        ("(*progress)(float)", "(*progress)(int)", "llama_params.progress", "callback"),
        ("key[4]", "key[12]", "llama_params", "has 40 bytes, but 32 in C"),
        ("float scale;", "", "llama_params.scale", "is missing"),
        ("LLAMA_KIND_A,", "", "LLAMA_KIND_B", "is 0, but 1 in C"),
        ("MOST 16", "MOST 8", "LLAMA_MOST", "is 8, but 16 in C"),
    ],
)
def test_a_difference_is_named_though_no_library_was_opened(check, old, new, name, message):
    assert message in check(DECLARATIONS.replace(old, new)).differences[name]


MEMBERS = ["int batch;", "float scale;", "void *next;", "void *progress;", "int whole;"]


@given(st.permutations(MEMBERS))
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_only_the_right_order_of_fields_fits(check, members):
    found = check(f"typedef struct {{ {''.join(members)} char key[4]; }} llama_params;")
    assert (not found.differences) == (members == MEMBERS)
