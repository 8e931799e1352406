"""The choice, the shim and our threads, compiled with GCC's sanitisers."""

import dataclasses
import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from llamaship.builder.components import build
from llamaship.builder.jobs import plan
from llamaship.cache import file_hash
from llamaship.smoke.canaries.catalogue import Canary
from llamaship.toolchain import install_toolchain
from support.fuzzing import changed

pytestmark = pytest.mark.sanitisers

HERE = Path(__file__).parent
MEMORY = "address,undefined"
RUNNER = "lib/llama_runtime-runner"


@pytest.fixture
def sanitise(tree, amend, as_released, pipeline, project, cache, machine, nvidia, tmp_path):
    """Puts a sanitised core into the tree. Returns a way to run a program that hears of reports."""
    (tree.parent / "nvidia").symlink_to(nvidia / "nvidia")
    libraries = install_toolchain(project.toolchains["linux-x86_64"], cache).prefix / "lib"

    def built(variant, sanitisers):
        job = plan(project, pipeline.builder.platform, variant)
        script = HERE / "sanitise.cmake"
        more = {"CMAKE_PROJECT_llamaship_INCLUDE": str(script), "SCRIPT_HASH": file_hash(script)}
        job = dataclasses.replace(job, wrapper={**job.wrapper, **more, "SANITISERS": sanitisers})
        return build(job, pipeline.builder.source, cache)

    def install(sanitisers, *, with_module=False):
        core = built(None, MEMORY if sanitisers in MEMORY else sanitisers)
        for name, file in core.binaries.items():
            amend(name, file.path.read_bytes())
        if with_module:
            (module,) = built(project.variants["avx2"], sanitisers).binaries.values()
            as_released(Path(shutil.copy(module.path, tree / "lib")))
        for name in ("libasan.so.*", "libubsan.so.*", "libtsan.so.*", "libstdc++.so.6"):
            for library in libraries.glob(name):
                (tree / "lib" / library.name).symlink_to(library)
        # Also for the children, whose errors the choice keeps to itself.
        options = f"log_path={tmp_path}/report"
        # Upstream's tokeniser is not instrumented, so the guards of its static tables go unseen.
        (tmp_path / "unseen").write_text("race:^unicode_\n")
        settings = {
            # Our private C++ runtime calls its own `new`, which the sanitiser takes for malloc.
            "ASAN_OPTIONS": f"{options}:alloc_dealloc_mismatch=0",
            "UBSAN_OPTIONS": options,
            "TSAN_OPTIONS": f"{options}:suppressions={tmp_path}/unseen",
        }

        def run(arguments, *cards, program=tree / RUNNER, **more):
            done = machine(arguments, *cards, program=program, check=False, **settings | more)
            reports = [path.read_text() for path in tmp_path.glob("report.*")]
            assert not reports, reports[0]
            return done

        return run

    return install


@pytest.fixture
def client(tree, compile_c):
    def make(source, sanitisers):
        linking = f"-I{tree}/include", f"-L{tree}/lib", "-lllama_runtime-shim", "-pthread"
        options = f"-fsanitize={sanitisers}", "-g", f"-Wl,-rpath,{tree}/lib"
        return compile_c(tree.parent / "client", source, *options, *linking)

    return make


def test_a_fault_inside_the_shim_is_reported(sanitise, client):
    source = """
        #include <stdlib.h>
        #include <lrt.h>
        int main(void) {
            lrt_options *options = lrt_options_new();
            lrt_options_free(options);
            return lrt_options_set(options, "threads", 1);
        }
    """
    run = sanitise(MEMORY)
    with pytest.raises(AssertionError, match="heap-use-after-free"):
        run([], program=client(source, MEMORY))


@pytest.mark.parametrize(
    ("cuda", "vulkan", "gpu"),
    [
        ("6.1:P40,8.9:RTX 4090,8.6:wrong", "1:8086:Iris,2:10de:P40", "cu12"),
        ("8.6:iq1_s and mxfp4", "", "cu13"),
        ("error 803", "4:10005:llvmpipe,2:1002:Radeon", "vulkan"),
        ("", "", None),
    ],
)
def test_the_choice(sanitise, client, describe, model, cuda, vulkan, gpu):
    run, cards = sanitise(MEMORY), ("cu12 cu13 vulkan", cuda, vulkan)
    describe("avx2", status="unverified")
    assert json.loads(run(["doctor", "--json"], *cards).stdout)["gpu"] == gpu
    assert "avx2 passed" in run(["selftest"], *cards).stdout
    program = client((HERE / "every_call.c").read_text(), MEMORY)
    assert run([model, "1"], *cards, program=program).stdout.startswith("An apple is")


@pytest.mark.parametrize(
    "name", ["share/rules.json", "components/core.json", "components/gpu-cu12.json"]
)
def test_the_choice_with_damaged_files(sanitise, tree, name):
    run, seeded = sanitise(MEMORY), random.Random(0)
    assert run(["doctor"], "cu12", "8.6:A10").returncode == 0
    good = json.loads((tree / name).read_bytes())
    statuses = set()
    for _ in range(40):
        (tree / name).write_text(json.dumps(changed(good, seeded)))
        statuses.add(run(["doctor"], "", "8.6:A10", LLAMA_RUNTIME_SELFTEST="skip").returncode)
    assert statuses <= {0, 1}


def test_the_shim_with_damaged_models(sanitise, client, pipeline, tmp_path):
    run, seeded = sanitise(MEMORY), random.Random(0)
    program = client((HERE / "every_call.c").read_text(), MEMORY)
    good = pipeline.gate.materials.models.model(Canary("llama", "q4_0")).read_bytes()
    for _ in range(60):
        (tmp_path / "cut.gguf").write_bytes(good[: seeded.randrange(4000)])
        assert run([tmp_path / "cut.gguf", "1"], program=program).returncode == 1


@pytest.mark.parametrize("limit", [2, 4])
def test_our_threads(sanitise, client, tree, model, limit):
    run = sanitise("thread", with_module=True)
    symbols = subprocess.check_output(["nm", "-D", tree / "lib" / "libggml-cpu-avx2.so"])
    assert b"__tsan_atomic32_fetch_add" in symbols
    program = client((HERE / "every_call.c").read_text(), "thread")
    done = run([model, "2"], program=program, LLAMA_RUNTIME_THREAD_LIMIT=limit)
    assert (done.returncode, done.stdout.count("An apple is")) == (0, 2), done.stderr


def test_our_kernel(sanitise, multiplier, tree):
    """Upstream's own kernels are compiled with it, and are not free of undefined behaviour."""
    run = sanitise("address", with_module=True)
    arguments = [tree / "lib" / "libggml-cpu-avx2.so", "2000"]
    done = run(arguments, program=multiplier("-fsanitize=address"), LLAMA_RUNTIME_THREAD_LIMIT=3)
    assert done.returncode == 0, done.stdout
