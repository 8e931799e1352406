"""The five real arm64 variants, under QEMU."""

import json
import os
import re
import subprocess
import tarfile

import numpy as np
import pytest

from llamaship.builder.builder import Builder
from llamaship.smoke.canaries.catalogue import Canary
from llamaship.smoke.canaries.models import sequence
from llamaship.smoke.cases.case import distances
from llamaship.smoke.thresholds import CPU
from llamaship.toolchain import install_toolchain
from support import choosers

pytestmark = pytest.mark.platforms

ARM = "linux-aarch64"
FAULT = """\
    known_faults:
      - reason: llama.cpp computes Q4_K and Q6_K products wrongly with wider SVE vectors
        sve_bits_other_than: [128, 256]
"""


@pytest.fixture(scope="module")
def arm_dist(release_for):
    return release_for(ARM, "armv8", "dotprod", "i8mm", "sve", "sve2")


@pytest.fixture(scope="module")
def arm_python(arm_dist, foreign_python, install_for, project, cache, tmp_path_factory):
    site, prefix = tmp_path_factory.mktemp("site"), foreign_python("aarch64")
    assert not install_for("manylinux2014_x86_64", arm_dist, site)
    assert install_for("manylinux2014_aarch64", arm_dist, site)
    sysroot = Builder(project.for_platform(ARM), cache).sysroot

    def run(cpu, *arguments):
        qemu = ["qemu-aarch64", "-cpu", cpu, "-L", sysroot, prefix / "bin" / "python3.11"]
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "PYTHONHOME": str(prefix)}
        done = subprocess.run([*qemu, *arguments], env=env, capture_output=True, check=False)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def arm_shim(arm_dist, project, cache, tmp_path_factory):
    tree = tmp_path_factory.mktemp("archives")
    for archive in (arm_dist / "archives").iterdir():
        with tarfile.open(archive) as packed:
            packed.extractall(tree)
    gcc, lib = install_toolchain(project.toolchains[ARM], cache).tool("gcc"), tree / "lib"
    linking = f"-L{lib}", "-lllama_runtime-shim", f"-Wl,-rpath,{lib},-rpath-link,{lib}"
    command = [gcc, f"-I{tree}/include", "-x", "c", "-", "-o", tree / "chooser", *linking]
    subprocess.run(command, input=choosers.SHIM, text=True, check=True)
    sysroot = Builder(project.for_platform(ARM), cache).sysroot
    # A real system has it, and the sysroot does not.
    (libgcc,) = sysroot.parents[1].glob(f"lib/gcc/{sysroot.parent.name}/*/libgcc_s.so.1")

    def run(cpu, *forced):
        system = "-L", sysroot, "-E", f"LD_LIBRARY_PATH={sysroot / 'lib64'}:{libgcc.parent}"
        qemu = ["qemu-aarch64", "-cpu", cpu, *system, tree / "chooser"]
        env = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(tree / "xdg")}
        return subprocess.check_output([*qemu, *forced], env=env, text=True)

    return run


def test_each_variant_passes_on_its_cpus_and_none_is_called_passed(arm_dist):
    entries = json.loads((arm_dist / "manifest.json").read_bytes())["variants"]
    assert {entry["status"] for entry in entries} == {"emulated"}
    ran = {entry["variant"]: re.findall(r"qemu (\S+)", entry["reason"]) for entry in entries}
    widths = ["max,sve128=on", "max,sve256=on"]
    assert ran == {
        "armv8": ["cortex-a53", "cortex-a72"],
        "dotprod": ["neoverse-n1"],
        "i8mm": ["max,sve512=on", "max,sve=off"],
        "sve": widths,
        "sve2": widths,
    }


@pytest.mark.parametrize(
    ("cpu", "bits", "best"),
    [
        ("cortex-a53", None, "armv8"),
        ("cortex-a72", None, "armv8"),
        ("neoverse-n1", None, "dotprod"),
        ("a64fx", 512, "armv8"),
        ("max,sve=off", None, "i8mm"),
        *(
            (f"max,sve-default-vector-length={bits // 8}", bits, "sve2" if bits < 384 else "i8mm")
            for bits in (128, 256, 384, 512, 1024, 2048)
        ),
    ],
)
def test_the_installed_wheel_picks_and_computes(arm_python, pipeline, cpu, bits, best):
    models, canary = pipeline.gate.materials.models, Canary("llama", "q4_K")
    code = f"""if True:
        import json, llama_runtime
        with llama_runtime.Model({str(models.model(canary))!r}) as model:
            rows = [row.tolist() for row in model.all_logits({sequence("main")[:3].tolist()})]
        runtime = llama_runtime.load()
        print(json.dumps([runtime.cpu, runtime._report["host"]["sve_bits"], rows]))
    """
    chosen, width, logits = arm_python(cpu, "-c", code)
    assert (chosen, width) == (best, bits)
    expected = models.expected(canary, "main").logits[:3]
    assert distances(np.array(logits), expected).error < CPU.limits["8-bit by 256"].error


@pytest.mark.parametrize(
    ("cpu", "best"),
    [
        ("cortex-a53", "armv8"),
        ("cortex-a72", "armv8"),
        ("a64fx", "armv8"),
        ("neoverse-n1", "dotprod"),
        ("max,sve=off", "i8mm"),
        ("max,sve128=on", "sve2"),
        ("max,sve256=on", "sve2"),
        ("max,sve512=on", "i8mm"),
    ],
)
def test_the_shim_takes_each_variant_that_the_cpu_can_run(arm_shim, cpu, best):
    names = ["armv8", "dotprod", "i8mm", "sve", "sve2"]
    output = arm_shim(cpu, "", *names)
    usable = names[: names.index(best) + 1]
    assert choosers.chosen(output) == [best, *(n if n in usable else "none" for n in names)]


def test_doctor_says_why_sve_is_avoided(arm_python):
    report = arm_python("max,sve512=on", "-m", "llama_runtime", "doctor", "--json")
    assert (report["cpu"], report["error"]) == ("i8mm", None)
    assert "has a known fault on this machine" in report["rejected"]["sve"]


def test_the_gate_finds_the_sve_fault_unaided(arm_dist, folder, edit, ship):
    edit(FAULT, "")
    edit('["max,sve128=on", "max,sve256=on", "max,sve512=on"]', '"max,sve512=on"')
    # Every case, but as a pattern: that keeps the failure out of the cache's evidence.
    status, _, errors = ship("smoke", "--platform", ARM, "--variant", "sve", "--case", "*")
    assert status == 1
    wrong = set(re.findall(r"FAILED sve: on qemu max,sve512=on, \S+ type (\w+)", errors))
    assert {"q4_K", "q6_K"} <= wrong
    assert wrong.isdisjoint({"f32", "q4_0", "q8_0"})


def test_a_later_variants_module_fails_the_audit_and_the_gate(arm_dist, folder, ship):
    module = ship("build", "--platform", ARM, "--variant", "dotprod")[1].strip()
    chosen = "--platform", ARM, "--variant", "armv8", "--module", module
    status, _, errors = ship("audit", *chosen)
    assert status == 1
    assert re.search(r"ggml_vec_dot_q4_0_q8_0 uses sdot at \w+, which needs asimddp", errors)
    status, _, errors = ship("smoke", *chosen, "--case", "llama-q4_0/*")
    assert (status, "Illegal instruction" in errors) == (1, True)
