import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llamaship import loader
from llamaship.artifacts.descriptors import candidate
from llamaship.evaluator.cpu import choose
from llamaship.tables.architectures import ARCHITECTURES

HOSTS = json.loads((Path(__file__).parents[1] / "data" / "hosts.json").read_bytes())["hosts"]
HASWELL = next(host for host in HOSTS if "Broadwell" in host["name"])
X86_FLAGS = sorted(ARCHITECTURES["x86_64"].flags)


@pytest.mark.parametrize("host", HOSTS, ids=lambda host: host["name"])
def test_each_recorded_machine(explain, host):
    assert explain(host)["cpu"] == host["expect"]["cpu"]


def test_a_rejection_names_what_is_missing(explain):
    answer = explain(HASWELL | {"cpu_flags": [f for f in HASWELL["cpu_flags"] if f != "bmi2"]})
    assert answer["cpu"] == "avx-fma"
    assert answer["rejected"]["avx2"].startswith("needs bmi2, which")


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"libc": "glibc 2.12"}, "needs glibc 2.17 or later"), ({"arch": "riscv64"}, "not riscv64")],
)
def test_a_machine_without_a_platform(explain, change, reason):
    answer = explain(HASWELL | change)
    assert answer["cpu"] is None
    assert reason in answer["rejected"]["linux-x86_64"]


def test_a_host_as_people_type_it(explain):
    flags = " ".join(HASWELL["cpu_flags"]).replace("pni", "sse3").upper()
    assert explain({"os": "Windows", "arch": "AMD64", "cpu_flags": flags})["cpu"] == "avx2"
    assert explain(HASWELL | {"libc": "glibc 2.31-13+deb11u5"})["cpu"] == "avx2"


@pytest.mark.parametrize("text", ["", "{", "[]", '{"os": "linux"}', "[" * 100_000], ids=len)
def test_a_bad_host_file(folder, ship, text):
    (folder / "host.json").write_text(text)
    status, _, errors = ship("explain", "--host", "host.json")
    assert status == 2
    assert errors.startswith("llamaship: host.json: ")


def test_the_loader_avoids_hosts_with_a_known_fault(edit, explain):
    fault = "known_faults: [{reason: see the report, with_flags: [sse4a]}]"
    edit("    named_for: [avx2]", f"    {fault}")
    assert explain(HASWELL)["cpu"] == "avx2"
    answer = explain(HASWELL | {"cpu_flags": [*HASWELL["cpu_flags"], "sse4a"]})
    assert answer["cpu"] == "avx-fma"
    assert "see the report" in answer["rejected"]["avx2"]


@given(st.sets(st.sampled_from(X86_FLAGS), max_size=4), st.randoms(use_true_random=False))
def test_the_choice_is_the_best_that_can_run(project, absent, random):
    flags = set(X86_FLAGS) - absent
    variants = project.select(every=True)
    runnable = [variant.name for variant in variants if flags >= set(variant.needs)]
    random.shuffle(variants)
    choice = choose({"cpu_flags": sorted(flags)}, map(candidate, variants))
    assert choice.usable == runnable[::-1]
    assert choice.rejected.keys() == {variant.name for variant in variants} - set(runnable)


def test_the_loader_imports_little_and_only_the_standard_library():
    code = """if True:
        import sys, loader
        assert not {"typing", "dataclasses", "pathlib", "subprocess"} & set(sys.modules)
        import importlib, pkgutil
        for module in pkgutil.walk_packages(loader.__path__, "loader."):
            if module.name not in ("loader.auto", "loader.__main__"):
                importlib.import_module(module.name)
        print(*{name.split(".")[0] for name in sys.modules} - sys.stdlib_module_names)
    """
    folder = Path(loader.__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-S", "-E", "-c", code], cwd=folder)
    assert sorted(output.split()) == [b"__main__", b"loader"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"libc": "2.31"}, "libc: Value error, name the library"),
        ({"gpu": []}, "did you mean 'gpus'"),
    ],
)
def test_a_slip_in_a_host_file_is_named(folder, ship, change, words):
    host = {"os": "linux", "arch": "x86_64", "cpu_flags": "sse2"} | change
    (folder / "host.json").write_text(json.dumps(host))
    status, _, errors = ship("explain", "--host", "host.json")
    assert (status, words in errors) == (2, True)


def test_the_matrix_ranks_a_variant_lower_on_one_family(edit, explain):
    edit("    named_for: [avx2]", "    slower_on: {GenuineIntel-6-61: measured}")
    assert explain(HASWELL | {"cpu_id": "GenuineIntel-6-60"})["cpu"] == "avx2"
    assert explain(HASWELL | {"cpu_id": "GenuineIntel-6-61"})["cpu"] == "avx-fma"
