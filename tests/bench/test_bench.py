"""`llamaship bench` on real builds. No test here depends on a ratio nearer to 1 than a half."""

import hashlib
import json
import re
import shutil

import pytest

from llamaship.artifacts.archives import write_tar
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.bench import models, shared_cpus
from llamaship.bench import run as command
from llamaship.bench.contestant import Contestant

PLATFORM = "linux-x86_64"
BRIEF = "--rounds", 3, "--threads", 1, "--prompt", 16, "--without=conda-forge", "--without=ik"


@pytest.fixture
def few_cases(monkeypatch):
    monkeypatch.setattr(models, "USUAL_TYPES", {"real": ["Q4_0"]})
    monkeypatch.setattr(shared_cpus, "SITUATIONS", shared_cpus.SITUATIONS[:1])
    monkeypatch.setattr(shared_cpus, "_TOKENS", 4)


@pytest.fixture
def faster(dist, built, tmp_path):
    """A stand-in for an earlier release: its avx is really avx2."""
    earlier = ReleaseDir(shutil.copytree(dist, tmp_path / "earlier"))
    files, module = earlier.tree(PLATFORM, "cpu-avx"), "lib/libggml-cpu-avx.so"
    files[module] = built("avx2").read_bytes()
    descriptor = json.loads(files["components/cpu-avx.json"])
    descriptor["files"][module] = hashlib.sha256(files[module]).hexdigest()
    files["components/cpu-avx.json"] = json.dumps(descriptor).encode()
    name, manifest = earlier.archive(PLATFORM, "cpu-avx"), earlier.folder / "manifest.json"
    write_tar(earlier.folder / name, files)
    new = hashlib.sha256((earlier.folder / name).read_bytes()).hexdigest()
    manifest.write_text(manifest.read_text().replace(earlier.hashes[name], new))
    return earlier.folder


def test_a_variant_that_became_slower_is_flagged(folder, ship, few_cases, faster, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    status, output, errors = ship("bench", "--variant", "avx", "--against", faster, *BRIEF)
    assert status == 1
    assert "avx: SmolLM2 Q4_0 prompt 0." in errors
    assert "Not timed: native could not run: there is no working compiler" in output

    results = json.loads((folder / "reports" / "bench.json").read_text())
    assert list(results["slower"]) == ["avx"]
    assert {"native", "conda-forge"} <= results["not_run"].keys()
    features = {name: "AVX2" in one["features"] for name, one in results["contestants"].items()}
    assert features == {"avx": False, "avx before": True}
    assert [len(case["tokens_a_second"]["avx"]) for case in results["cases"]] == [3, 3]
    assert "avx against avx before" in (folder / "reports" / "report.html").read_text()
    assert [len(case["limits"]) for case in results["cases"]] == [3, 3]
    # The model's file has 92 MB, and the process of the tests would add far more.
    assert 80e6 < results["peak_memory"]["SmolLM2 Q4_0"]["avx"] < 300e6


@pytest.mark.long
def test_the_rivals_are_what_they_are_said_to_be(folder, ship, few_cases):
    status, output, errors = ship("bench", "--variant", "avx2", "--rounds", 3)
    assert status == 0, errors
    assert "conda-forge is another commit" in output
    entrants = json.loads((folder / "reports" / "bench.json").read_text())["contestants"]
    assert "OPENMP" in entrants["native"]["features"]
    assert "OPENMP" not in entrants["avx2"]["features"]
    limited = entrants.get("native-avx2", entrants["native"])["features"]
    assert ("AVX2" in limited, "AVX512" in limited, "VNNI" in limited) == (True, False, False)
    assert "ik is a fork, built for AVX2: the wheel ik-llama-cpp-python 0.1.5" in output
    assert re.search(r"avx2 +ik +2 of 2", output)


@pytest.mark.long
def test_a_variant_is_timed_against_itself_with_another_option(folder, ship):
    chosen = "--variant", "avx2", "--type", "q5_0", "--without=native"
    status, output, errors = ship("bench", *chosen, *BRIEF, "--against-option=GGML_LLAMAFILE=OFF")
    assert status == 0, errors
    assert re.search(r"avx2 +avx2 changed +2 of 2 .* wide Q5_0", output)
    entrants = json.loads((folder / "reports" / "bench.json").read_text())["contestants"]
    features = {name: "LLAMAFILE" in one["features"] for name, one in entrants.items()}
    assert features == {"avx2": True, "avx2 changed": False}


def test_a_native_build_that_crashes_gives_way_to_the_pinned_compilers(
    pipeline, installed, few_cases, compile_c, folder, ship, monkeypatch, tmp_path
):
    """Stand-ins for both builds: one traps, and the other is our own runtime."""
    trap = "__attribute__((constructor)) static void start(void) { __builtin_trap(); }"
    broken = compile_c(tmp_path / "libllama.so", trap, "-shared")

    def builds(builder, host, pinned=False):
        llama = installed / "lib" / "libllama.so" if pinned else broken
        modules = [installed / "lib" / "libggml-cpu-avx2.so"]
        about = "by ours" if pinned else "by cc"
        return [Contestant("native", about, llama, installed / "lib" / "libggml.so", modules)]

    monkeypatch.setattr(command.rivals, "native_builds", builds)
    status, output, _ = ship("bench", "--variant", "avx2", *BRIEF)
    assert status == 0
    assert "native, by cc, could not run: Running native crashed: Illegal instruction" in output
    assert "native is by ours" in output
    (shared,) = json.loads((folder / "reports" / "bench.json").read_text())["shared"]
    assert min(shared["of_best"]["median"], shared["of_native"]["median"]) > 0.1
