"""A quick part of `nox -s mutants`, through the command line."""

import json
import re
import shlex
import sys
import tarfile

import pytest

from llamaship.pipeline.steps import Pipeline
from llamaship.smoke.canaries.catalogue import WEIGHT_TYPES
from llamaship.smoke.runner import launch
from llamaship.smoke.testbeds.cpu import cpu_testbed
from llamaship.smoke.testbeds.machines import Surroundings
from llamaship.smoke.testbeds.qemu_faults import unfit_for
from llamaship.toolchain.qemu import find_qemu


@pytest.fixture
def smoke(folder, ship):
    def run(module, *options):
        return ship("smoke", "--variant", "avx2", "--module", module, "--on", "native", *options)

    return run


def test_every_type_runs_dense_and_in_experts(pipeline, project):
    records = pipeline.check(project.variants["avx2"]).records
    (native,) = [r for r in records if (r.subject.check, r.machine) == ("smoke", "native")]
    for group in ("types", "experts"):
        measured = {r.weight_type for r in native.results if r.group == group and r.error}
        assert measured == set(WEIGHT_TYPES)
    references = {r.reference for r in native.results if r.group == "audio"}
    assert references == {"pinned values", "the x64 variant"}


def test_a_known_limit_excuses_only_wrong_output_of_its_commit(smoke, mutant, folder, project):
    matrix = folder / "build_matrix.yaml"
    before = matrix.read_text()

    def with_limit(commit, kind, fault, *options):
        limits = f"gate: {{known_limits: {{{commit}: {{'*-{kind}/*': a slip}}}}}}\n"
        matrix.write_text(before + limits)
        return smoke(mutant(fault), *options)[0]

    commit, brief = project.source.commit, ("--case", "llama-*/11tokens-plain-t2")
    assert with_limit("a" * 40, "q3_K", "q3_K-lane", *brief) == 1
    assert with_limit(commit, "q2_K", "q3_K-lane", *brief) == 1
    assert with_limit(commit, "iq4_xs", "iq4_xs-crash", *brief) == 1
    assert with_limit(commit, "q3_K", "q3_K-lane", *brief) == 0


def test_a_failure_names_its_facts_and_repeats(smoke, ship, mutant, folder):
    status, _, errors = smoke(mutant("q6_K-scale"))
    assert status == 1
    failures = re.findall(r"^FAILED avx2: \S+, type (\w+), batch \d+: .*threshold", errors, re.M)
    assert set(failures) == {"q6_K"}
    assert "<failure" in (folder / "reports" / "junit.xml").read_text()
    first, command = re.search(r"(FAILED .*)\n  repeat: (.*)", errors).groups()
    status, _, errors = ship(*shlex.split(command)[1:])
    assert (status, re.findall("FAILED .*", errors)) == (1, [first])


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("q3_K-lane", "q3_K", "against NumPy logits"),
        ("mxfp4-tail", "mxfp4", "against NumPy logits"),
        ("tq2_0-nan", "tq2_0", "NaN or infinity"),
        ("iq4_xs-crash", "iq4_xs", "batch 1: crashed: Illegal instruction"),
        ("iq2_s-hang", "iq2_s", "batch 1: hung"),
    ],
)
def test_a_planted_fault_is_caught(smoke, mutant, built, fault, kind, message):
    options = ["--case", f"llama-{kind}/*-plain-t1", "--patience", "0.25"]
    assert smoke(built("avx2"), *options)[0] == 0
    status, _, errors = smoke(mutant(fault), *options)
    assert status == 1
    assert message in errors


@pytest.mark.parametrize("case", ["llama-q4_0/*", "selftest"])
def test_another_variants_module_is_no_pass(smoke, built, case):
    status, _, errors = smoke(built("avx"), "--case", case)
    assert status == 1
    assert "this is another variant's module" in errors


def test_work_passed_on_to_another_module_is_no_pass(smoke, built, compile_c, tmp_path):
    source = f"""
        #include <dlfcn.h>
        void *ggml_backend_init(void) {{
            void *real = dlopen("{built("avx2")}", RTLD_NOW);
            return ((void *(*)(void))dlsym(real, "ggml_backend_init"))();
        }}
    """
    status, _, errors = smoke(
        compile_c(tmp_path / "a.so", source, "-shared"), "--case", "conformer"
    )
    assert status == 1
    assert "another module is at work" in errors


def test_a_module_stamped_with_another_commit(smoke, built, project, tmp_path):
    data = built("avx2").read_bytes().replace(project.source.commit.encode(), b"1" * 40)
    (tmp_path / "old.so").write_bytes(data)
    status, _, errors = smoke(tmp_path / "old.so")
    assert status == 1
    assert f"was built from llama.cpp {'1' * 40}" in errors


def test_a_file_that_is_no_module(smoke, tmp_path):
    assert smoke(tmp_path / "absent.so")[0] == 2
    (tmp_path / "text.so").write_text("not a library")
    status, _, errors = smoke(tmp_path / "text.so")
    assert status == 1
    assert "cannot open the module" in errors


def test_an_instruction_that_only_the_oldest_cpu_lacks(folder, ship, compile_c, tmp_path):
    opened = '__attribute__((constructor)) static void f(void) { __asm__("vzeroupper"); }'
    patched = compile_c(tmp_path / "a.so", opened, "-shared")
    status, _, errors = ship("smoke", "--variant", "x64", "--module", patched, "--on", "qemu")
    assert status == 1
    assert "on qemu qemu64,-pni" in errors
    assert "Illegal instruction" in errors


@pytest.mark.parametrize(
    ("cpu", "options", "status", "message"),
    [
        ("Haswell", ["--case", "no-such-case"], 2, "no case of the qemu run is named"),
        ("Haswel", [], 2, "check the variant's `emulate`"),
        ("Nehalem", [], 1, "nothing was run: on qemu Nehalem it needs avx,"),
    ],
)
def test_nothing_run_is_no_pass(edit, ship, cpu, options, status, message):
    edit("qemu: Haswell", f"qemu: {cpu}")
    found, _, errors = ship("smoke", "--variant", "avx2", "--on", "qemu", *options)
    assert found == status
    assert message in errors


def test_an_earlier_record_is_not_taken_for_this_run(folder, edit, ship, dist, monkeypatch):
    edit(" qemu: qemu,", "")
    monkeypatch.setenv("PATH", str(folder))
    status, _, errors = ship("smoke", "--variant", "avx2", "--on", "qemu")
    assert status == 1
    assert "nothing was run: qemu-x86_64 is not installed" in errors


# From `sde -help`: each option sets CPUID and the check of instructions for one chip.
SDE_CHIPS = "p4 mrm pnr nhm wsm snb ivb hsw bdw skl cnl icl skx clx cpx icx tgl adl spr future"
# A stand-in for Intel SDE, which cannot be redistributed. Its manual gives the usage
# `sde [options] -- application [arguments]`. QEMU plays the chips that it has.
SDE = """#!{python}
import os, sys
split = sys.argv.index("--")
(chip,) = sys.argv[1:split]
cpu = {cpus!r}[chip]
if {broken!r}:
    # It loses all but the start of the program's input.
    reader, writer = os.pipe()
    os.write(writer, sys.stdin.buffer.read(1000))
    os.dup2(reader, 0)
os.execv({qemu!r}, ["qemu", "-cpu", cpu, *sys.argv[split + 1 :]])
"""


@pytest.fixture
def sde(folder, monkeypatch, project, cache):
    qemu = str(find_qemu("x86_64", project.toolchains["qemu"], cache))

    def write(haswell="Haswell", *, broken=False):
        cpus = {"-nhm": "Nehalem", "-snb": "SandyBridge", "-hsw": haswell}
        text = SDE.format(python=sys.executable, cpus=cpus, broken=broken, qemu=qemu)
        (folder / "sde").write_text(text)
        (folder / "sde").chmod(0o755)
        monkeypatch.setenv("LLAMASHIP_SDE", str(folder / "sde"))

    return write


def test_the_matrix_names_only_chips_that_sde_has(project):
    named = {chip for v in project.variants.values() for chip in v.emulate.get("sde", ())}
    assert named and named <= set(SDE_CHIPS.split())


@pytest.mark.parametrize(
    ("chip", "status", "words"),
    [("hsw", 0, "the cases passed on sde hsw"), ("snb", 1, "on sde snb it needs f16c, fma, avx2")],
)
def test_sde_becomes_the_chip_that_the_matrix_names(edit, ship, sde, chip, status, words):
    sde()
    edit("qemu: Haswell", f"sde: {chip}")
    found, *texts = ship("smoke", "--variant", "avx2", "--on", "sde", "--case", "conformer")
    assert (found, words in "".join(texts)) == (status, True)


def test_a_runner_that_the_kernel_hands_to_an_emulator_is_no_hardware(tree, project, cache):
    """A script stands in for binfmt_misc, which takes root to set up."""

    def machine():
        return cpu_testbed(tree, "avx2", "native", "", Surroundings()).machine.kind

    assert machine() == "native"
    runner = tree / "lib" / "llama_runtime-runner"
    real = runner.rename(runner.with_name("real"))
    qemu = find_qemu("x86_64", project.toolchains["qemu"], cache)
    runner.write_text(f"#!/bin/sh\nexec {qemu} {real}\n")
    runner.chmod(0o755)
    assert machine() == "translated"


def test_wrong_output_outlasts_changes_to_the_gate_and_to_emulate(
    folder, edit, ship, dist, project, cache, monkeypatch
):
    pipeline = Pipeline(project, cache)
    records = pipeline.check(project.variants["avx2"]).records
    (run,) = [record for record in records if record.machine == "qemu"]
    wrong = run.results[0].model_copy(update={"problem": "error 1 against NumPy logits"})
    pipeline.store.add(run.model_copy(update={"results": (wrong,)}))
    edit("    emulate: {qemu: Haswell}\n", "")
    monkeypatch.setattr("llamaship.smoke.rules.gate_code", lambda: "another gate")
    status, _, errors = ship("release", "--variant", "avx2")
    assert (status, "FAILED avx2: on qemu Haswell" in errors) == (1, True)


CHECK = """
import os, sys, llama_runtime
print("checked", llama_runtime.load().cpu, sys.argv[1:])
model = llama_runtime.Model(os.environ["LLAMASHIP_MODEL"])
assert "fruit" in "".join(model.generate("What is an apple?", max_tokens=10))
sys.exit(os.path.exists("broken"))
"""


def test_the_matrixs_own_check_blocks_the_release(folder, edit, ship, dist):
    (folder / "check.py").write_text(CHECK)
    gate = "gate:\n  checks:\n    - {name: binding, run: ['{python}', check.py, '$HOME; x']}\n"
    edit("wheels:", gate + "wheels:")
    assert ship("release", "--variant", "avx2")[0] == 0
    before = (folder / "dist" / "manifest.json").read_bytes()
    (folder / "broken").touch()
    status, _, errors = ship("release", "--variant", "avx2")
    assert status == 1
    assert "avx2: binding: ended with exit status 1" in errors
    assert "checked avx2 ['$HOME; x']" in errors
    assert (folder / "dist" / "manifest.json").read_bytes() == before


def test_a_failure_stops_the_release_until_its_hosts_are_avoided(folder, edit, ship, sde, dist):
    sde("Haswell,-aes", broken=True)
    edit("qemu: Haswell", "sde: hsw")
    status, _, errors = ship("release", "--variant", "avx2")
    assert status == 1
    assert "FAILED avx2: on sde hsw" in errors
    assert not (folder / "dist").exists()

    fault = "known_faults: [{reason: crashes there, without_flags: [aes]}]"
    edit("named_for: [avx2]", f"named_for: [avx2]\n    {fault}")
    status, output, _ = ship("release", "--variant", "avx2")
    assert status == 0
    assert "on sde hsw it has a known fault on this machine: crashes there" in output
    with tarfile.open(next(folder.glob("dist/archives/*avx2*"))) as archive:
        descriptor = json.load(archive.extractfile("components/cpu-avx2.json"))
    assert descriptor["known_faults"][0]["without_flags"] == ["aes"]


def test_an_emulator_is_set_aside_only_for_an_instruction_that_it_gets_wrong(compile_c, tmp_path):
    def module(index):
        source = f'void f(void) {{ __asm__("vgatherdps %ymm6, (%r8, %ymm{index}, 4), %ymm5"); }}'
        return compile_c(tmp_path / f"{index}.so", source, "-shared")

    def faulty(command, *rest):
        return launch(["false"], *rest)

    assert unfit_for(module(4), launch) is None
    assert "a gather indexed by register 4" in unfit_for(module(4), faulty)
    assert [unfit_for(module(index), faulty) for index in (3, 12)] == [None, None]
