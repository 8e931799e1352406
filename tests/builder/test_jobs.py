"""A product is made again when one of its inputs changes, and only then."""

import importlib.util
import shutil

import pytest

from llamaship.builder import cmake, jobs
from llamaship.cache import code_digest
from llamaship.toolchain import compiler_identity, debian, toolchain_key

PRODUCTS = {
    "core": ("linux-x86_64", None),
    "avx2": ("linux-x86_64", "avx2"),
    "cu13": ("linux-x86_64", "cu13"),
    "musl": ("linux-musl-x86_64", "avx2"),
    "windows": ("windows-x86_64", "avx2"),
}


@pytest.fixture
def changed_by(project):
    def keys():
        found = {}
        for label, (platform, variant) in PRODUCTS.items():
            target = project.for_platform(platform)
            found[label] = jobs.plan(target, target.platform, target.variants.get(variant)).key
        return found

    def compare(change):
        before = keys()
        change()
        return {label for label, key in keys().items() if key != before[label]}

    return compare


@pytest.mark.parametrize(
    ("file", "rebuilt"),
    [
        ("CMakeLists.txt", set(PRODUCTS)),
        ("core/model.c", {"core"}),
        ("cpu/pool.c", {"avx2", "musl", "windows"}),
        ("stamp.c", {"avx2", "cu13", "musl", "windows"}),
        ("elf.cmake", {"core", "avx2", "cu13", "musl"}),
        ("windows.cmake", {"windows"}),
        ("tools/main.cpp", set()),
    ],
)
def test_a_native_file_rebuilds_what_reads_it(changed_by, tmp_path, monkeypatch, file, rebuilt):
    native = shutil.copytree(jobs.NATIVE, tmp_path / "native")
    monkeypatch.setattr(jobs, "NATIVE", native)
    assert changed_by(lambda: (native / file).write_text("changed")) == rebuilt


def test_what_python_tells_the_compiler_is_an_input(changed_by, monkeypatch):
    assert changed_by(lambda: monkeypatch.setattr(cmake, "EPOCH", 1)) == set(PRODUCTS)


def test_a_toolchains_key_covers_what_is_written_into_it(project, monkeypatch):
    pins = [project.toolchains[name] for name in ("linux-x86_64", "linux-x86_64-cu11")]
    plain, cu11 = map(toolchain_key, pins)
    monkeypatch.setattr(debian, "NVCC_PROFILE", "TOP = elsewhere")
    assert (toolchain_key(pins[0]) == plain, toolchain_key(pins[1]) == cu11) == (True, False)


@pytest.mark.parametrize("change", [{"compiler": "zig"}, {"triple": "x86_64-linux-musl"}])
def test_one_installation_can_be_two_compilers(project, change):
    pin = project.toolchains["linux-x86_64"]
    other = pin.model_copy(update=change)
    assert toolchain_key(other) == toolchain_key(pin)
    assert compiler_identity(other) != compiler_identity(pin)


def test_moving_code_changes_no_digest_and_editing_it_does(tmp_path):
    def digest_of(name, text):
        (tmp_path / name).write_text(text)
        spec = importlib.util.spec_from_file_location("sample", tmp_path / name)
        return code_digest(importlib.util.module_from_spec(spec))

    first = digest_of("a.py", "from old import scale\nSIZE = scale(2)\n")
    assert digest_of("b.py", "from new import scale\n# Why.\nSIZE = scale( 2 )\n") == first
    assert digest_of("a.py", "from old import scale\nSIZE = scale(3)\n") != first
