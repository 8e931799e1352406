import json
from pathlib import Path

import pytest

from llamaship.builder.jobs import plan
from llamaship.config.project import load_project

X86 = "x64 sse42 avx avx-f16c avx-fma avx2 avx2-vnni avx512 avx512-vnni avx512-vbmi avx512-bf16 amx"
COMMIT = "f5e6915c28f10330885fcb9243a93ae98d3115ab"


def load():
    return load_project(Path("build_matrix.yaml"))


def options(variant):
    return {name: setting.value for name, setting in variant.cmake.items()}


def keys():
    project = load()
    variants = [None, *project.select(every=True)]
    jobs = [plan(project, project.local_platform(), variant) for variant in variants]
    return {job.name: job.key for job in jobs}


def test_list(folder, ship):
    rows = [row for row in json.loads(ship("list", "--json")[1]) if row["buildable"]]
    assert len({row["platform"] for row in rows}) == 7
    rows = [row for row in rows if row["platform"] == "linux-x86_64"]
    assert [row["variant"] for row in rows] == [
        *X86.split(),
        "vulkan",
        "rocm7",
        "cu11",
        "cu12",
        "cu13",
    ]
    assert [row["variant"] for row in rows if row["quick"]] == ["x64", "avx", "avx2", "avx512"]


def test_every_instruction_option_is_explicit(project):
    switches = project.variants["x64"].recipe.switches
    assert len(switches) == 14
    assert {options(project.variants["x64"])[name] for name in switches} == {"OFF"}
    enabled = {name for name in switches if options(project.variants["avx"])[name] == "ON"}
    assert enabled == {"GGML_SSE42", "GGML_AVX"}


def test_the_users_common_recipe_beats_a_built_in_default(edit):
    edit("cmake:", "cmake: {GGML_LLAMAFILE: OFF, GGML_CPU_REPACK: OFF}", "recipes/common.yaml")
    edit("cmake:", "cmake: {GGML_CPU_REPACK: YES}", "recipes/cpu.yaml")
    chosen = options(load().variants["avx2"])
    assert (chosen["GGML_LLAMAFILE"], chosen["GGML_CPU_REPACK"]) == ("OFF", "YES")


def test_a_new_variant_is_one_entry(edit):
    edit("  - name: armv8", "  - {name: mine, extends: avx, needs: [bmi2]}\n  - name: armv8")
    (variant,) = load().select(["mine"])
    assert (options(variant)["GGML_BMI2"], options(variant)["GGML_AVX2"]) == ("ON", "OFF")
    assert variant.signature == (("bmi2",),)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 0.1.0", "verison: 0.1.0", "verison: unknown key; did you mean 'version'?"),
        ("    quick: true", "    quik: true", "variants[0].quik: unknown key"),
        ("    quick: true", "    quick: true\n    quick: false", "duplicate key 'quick'"),
        ("    quick: true", "    quick: maybe", "variants[0].quick: must be a valid boolean"),
        ("extends: x64", "extends: x65", "variants[1].extends: there is no variant 'x65'"),
        ("extends: x64", "extends: avx", "forms a cycle: sse42 -> avx -> sse42"),
        ("name: avx-fma", "name: avx", "duplicate name 'avx': variants[2] has it too"),
        ("name: amx", "name: avx_fma", "duplicate name"),
        ("name: amx", "name: ../amx", "is not a name"),
        ("name: amx", "name: core", "name of the core"),
        ("[f16c]", "[f16]", "'f16' is no CPU flag of x86_64; did you mean 'f16c'?"),
        ("[f16c]", "f16c", "must be a list"),
        ("named_for: [avx2]", "named_for: [avx512f]", "avx512f is not among its needs"),
        ("    quick: true", "    recipe: nope", "there is no recipe 'nope'"),
        ("    quick: true", "    cmake: {CMAKE_C_COMPILER: cc}", "is set by llamaship"),
        ("    quick: true", "    cmake: {GGML_LTO: }", "cmake.GGML_LTO: must be a single value"),
        ("version: 0.1.0", "version: latest", "not a PEP 440 version"),
        ("name: llama-runtime", "name: json", "another package is already named json"),
        ("format_version: 1", "format_version: 2\nnew_key: 1", "is 2, and this llamaship reads 1"),
        ("  - name: cpu", "  - {name: cpu, variants: [avx3]}", "there is no variant 'avx3'"),
        ("toolchain: linux-x86_64", "toolchain: other", "pins/toolchain-other.yaml"),
    ],
)
def test_a_mistake_in_the_matrix(folder, edit, ship, old, new, message):
    edit(old, new)
    status, output, errors = ship("list")
    assert (status, output) == (2, "")
    assert message in errors
    file, line = errors.removeprefix("llamaship: ").split(":")[:2]
    shown = (folder / file).read_text().splitlines()[int(line) - 1]
    assert "cycle" in message or any(part.strip() in shown for part in new.splitlines())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a": "extends: b", "b": "extends: a"}, "b.yaml:1:1: extends: forms a cycle: a -> b -> a"),
        ({"a": "extends: a"}, "forms a cycle: a -> a"),
        ({"a": "extends: cpo"}, "no recipe 'cpo', in recipes/ or built in; did you mean 'cpu'?"),
        ({"a": "cmak: {A: b}"}, "a.yaml:1:1: cmak: unknown key"),
        ({f"r{n}": f"extends: r{n + 1}" for n in range(1500)}, "more than 64 ancestors"),
    ],
)
def test_a_mistake_in_a_recipe(folder, ship, files, message):
    for name, text in files.items():
        (folder / "recipes" / f"{name}.yaml").write_text(text)
    status, _, errors = ship("list")
    assert status == 2
    assert message in errors


@pytest.mark.parametrize("commit", ["master", "b6000", COMMIT[:9]])
def test_only_a_whole_commit_is_a_pin(edit, ship, commit):
    edit(COMMIT, commit, "pins/source.yaml")
    status, _, errors = ship("list")
    assert status == 2
    assert f"pins/source.yaml:3:1: commit: '{commit}' is not a pin" in errors


def test_yaml_traps_change_no_value(edit):
    edit("version: 0.1.0", "version: 12.10")
    edit(COMMIT, "0" + "7" * 39, "pins/source.yaml")
    edit("cmake:", "cmake: {GGML_LTO: ON, X: 12.10}", "recipes/common.yaml")
    project = load()
    assert (project.matrix.version, project.source.commit) == ("12.10", "0" + "7" * 39)
    assert options(project.variants["avx"]).items() >= {"GGML_LTO": "ON", "X": "12.10"}.items()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(folder, ship, encoding):
    before = ship("list", "--json"), keys()
    for path in folder.glob("**/*.yaml"):
        text = "# größer 林檎\n" + path.read_text(encoding="utf-8")
        path.write_text(text, encoding=encoding, newline="\r\n")
    assert (ship("list", "--json"), keys()) == before


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("build_matrix.yaml", "{TUNE_PREFETCH_Q4_K: OFF}", "{GGML_LTO: ON}", "avx512-bf16 amx"),
        ("build_matrix.yaml", "version: 0.1.0", "version: 2", ""),
        ("recipes/core.yaml", "cmake:", "cmake: {LLAMA_FATAL_WARNINGS: ON}", "core"),
        # Modules link with ggml, whose name stands for its options.
        ("recipes/core.yaml", "cmake:", "cmake: {GGML_LTO: ON}", f"core {X86}"),
        ("recipes/cpu.yaml", "cmake:", "cmake: {GGML_LTO: ON}", X86),
        ("pins/source.yaml", "tree: 1", "tree: 2", f"core {X86}"),
        ("pins/toolchain-linux-x86_64.yaml", "sha256: 1", "sha256: 2", f"core {X86}"),
    ],
)
def test_a_change_rebuilds_only_what_it_touches(edit, file, old, new, changed):
    before = keys()
    edit(old, new, file)
    assert [name for name, key in keys().items() if key != before[name]] == changed.split()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("name: llama-runtime", "name: llama-cpp", "clashes with llama-cpp-python"),
        ("  - name: cpu", "  - name: tools", "the wheel that holds the tools"),
    ],
)
def test_a_name_that_clashes_is_refused(edit, ship, old, new, words):
    edit(old, new)
    status, _, errors = ship("list")
    assert (status, words in errors) == (2, True)
