"""A release made without a GPU, and its gate on a machine with a stand-in for one."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from llamaship.artifacts.archives import write_tar, write_wheel
from llamaship.artifacts.descriptors import describe_module
from llamaship.artifacts.stage import contents
from llamaship.builder.builder import Builder
from llamaship.cache import file_hash, folder_hashes
from llamaship.cli.main import main
from support.projects import write_project


@pytest.fixture(scope="module")
def release(tmp_path_factory, stand_in, drivers, cache, dist):
    """Releases avx2 and a stand-in as vulkan. Returns that variant's entry of the manifest."""
    root = tmp_path_factory.mktemp("project")
    write_project(root)
    matrix = root / "build_matrix.yaml"
    matrix.write_text(matrix.read_text().replace("    lavapipe: linux-x86_64-lavapipe\n", ""))
    real, module = Builder.module, stand_in("vulkan")

    def run(dist):
        """Each release starts from the same evidence, and adds to no other test's."""
        shutil.rmtree(root / "evidence", ignore_errors=True)
        shutil.copytree(cache.evidence, root / "evidence")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Builder, "module", lambda w, v, *a: module if v.gpu else real(w, v, *a))
            patch.setenv("LLAMASHIP_EVIDENCE", str(root / "evidence"))
            patch.setenv("LD_LIBRARY_PATH", str(drivers))
            patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
            variants = "--variant=avx2", "--variant=vulkan"
            assert main(["release", f"--matrix={matrix}", *variants, f"--dist={dist}"]) == 0
        return json.loads((dist / "manifest.json").read_bytes())["variants"][-1]

    return run


@pytest.fixture(scope="module")
def original(release, tmp_path_factory):
    dist = tmp_path_factory.mktemp("original") / "dist"
    entry = release(dist)
    assert entry["status"] == "unverified"
    assert entry["reason"] == "the build machine has no GPU that it can use"
    return dist


@pytest.fixture
def carried(original, tmp_path):
    """Without the large model."""
    return shutil.copytree(original, tmp_path / "dist", ignore=shutil.ignore_patterns("*.gguf"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("gpu-machine")


@pytest.fixture
def gate(drivers, home):
    """The machine keeps its canaries from test to test, but not its records of wrong output."""
    shutil.rmtree(home / ".local", ignore_errors=True)

    def run(dist, cards, *arguments, **settings):
        """With no program on PATH, no project, and a cache that has no source or toolchain."""
        env = {"HOME": str(home), "PATH": "", "HF_HUB_OFFLINE": "1", "STAND_IN_VULKAN": cards}
        command = [sys.executable, "-m", "llamaship", "gate", "--dist", dist, *arguments]
        env |= {"LD_LIBRARY_PATH": str(drivers), "PIP_NO_INDEX": "1", **settings}
        done = subprocess.run(
            command, env=env, cwd=home, capture_output=True, text=True, check=False
        )
        kinds = {path.name for path in home.glob(".cache/llamaship/*")}
        assert kinds <= {"canaries", "libraries", "logs", "stages", "users"}
        return done.returncode, done.stdout + done.stderr

    return run


def test_its_record_joins_the_release(gate, carried, release, model):
    (carried / "gate" / "model.gguf").symlink_to(model)
    before = folder_hashes(carried)
    status, output = gate(carried, "2:1002:picky Radeon")
    assert status == 0, output
    after = folder_hashes(carried)
    (name,) = after.keys() - before.keys()
    assert after.items() > before.items()
    record = json.loads((carried / name).read_bytes())
    assert (record["machine"], record["cpu"]) == ("native", "picky Radeon")
    skipped = [r for r in record["results"] if r["skipped"] and r["group"] != "backend-ops"]
    assert {r["weight_type"] for r in skipped if "has no model" not in r["skipped"]} == {"iq2_s"}
    assert all(r["skipped"] for r in record["results"] if r["weight_type"] == "iq2_s")
    assert {"real/answer", "selftest", "vision", "backend-ops/ROPE"} <= {
        r["case"] for r in record["results"] if not r["skipped"]
    }

    entry = release(carried)
    assert (entry["status"], entry["module"]) == ("passed", record["subject"]["module"])
    assert name in entry["evidence"]

    record["subject"]["module"] = "0" * 64
    (carried / name).write_text(json.dumps(record))
    assert release(carried)["status"] == "unverified"


@pytest.mark.parametrize(
    ("card", "words"),
    [
        ("idle", "matrix products ran on the CPU"),
        ("wrong", "against NumPy logits"),
        ("dying", "crashed: Aborted"),
    ],
)
def test_a_faulty_device_fails(gate, carried, card, words):
    status, output = gate(carried, f"2:1002:{card}", "--case", "llama-q4_0/11tokens-repack*")
    assert status == 1
    assert f"FAILED vulkan: on {card}, " in output
    assert words in output
    assert "repeat: llamaship gate --variant vulkan --case" in output


def test_a_known_limit_is_neither_a_failure_nor_a_pass(gate, carried):
    status, output = gate(carried, "2:1002:wrong", "--case", "loud-q8_0/11tokens*")
    assert (status, " 0 ok, 2 skipped" in output, "passed" in output) == (0, True, False)
    assert gate(carried, "2:1002:wrong", "--case", "loud-q8_0/3tokens*")[0] == 1


def test_a_release_of_another_llamaship_is_refused(gate, carried):
    rules = carried / "gate" / "rules.json"
    rules.write_text(json.dumps(json.loads(rules.read_bytes()) | {"code": "0" * 64}))
    manifest = json.loads((carried / "manifest.json").read_bytes())
    (listed,) = [file for file in manifest["files"] if file["name"] == "gate/rules.json"]
    listed["sha256"] = hashlib.sha256(rules.read_bytes()).hexdigest()
    (carried / "manifest.json").write_text(json.dumps(manifest))
    before = set(carried.glob("evidence/*"))
    status, output = gate(carried, "", "--variant", "avx2", "--case", "conformer")
    assert (status, "install the llamaship that made it" in output) == (2, True), output
    assert set(carried.glob("evidence/*")) == before


def test_cases_without_their_model_are_skipped(gate, carried):
    assert ", 3 skipped" in gate(carried, "2:1002:Radeon", "--case", "[rc]*")[1]


@pytest.mark.parametrize("cards", ["", "4:10005:llvmpipe"])
def test_no_hardware_is_no_pass(gate, carried, cards):
    status, output = gate(carried, cards)
    assert (status, "nothing was run" in output) == (1, True)
    assert not list(carried.glob("evidence/vulkan-smoke-*"))


@pytest.fixture
def with_cuda(carried, stand_in, project, pipeline):
    """A stand-in would fail CUDA's audit, so it is added to the finished release."""
    platform, module = pipeline.builder.platform, stand_in("cu13")
    (described,) = describe_module(project, platform, pipeline.gate.core, module, "", "").values()
    descriptor = json.loads(described)
    # A real toolkit on this machine has no such library.
    descriptor["libraries"].append("libmade-up.so.13")
    archive = "archives/llama-runtime-0.1.0-linux-x86_64-gpu-cu13.tar.gz"
    own = {"components/gpu-cu13.json": json.dumps(descriptor).encode()}
    write_tar(carried / archive, contents(module) | own)
    manifest = json.loads((carried / "manifest.json").read_bytes())
    entry = {"variant": "cu13", "backend": "cuda", "requires": ["stand-in-cublas>=13,<14"]}
    manifest["variants"][-1] |= entry
    manifest["files"].append({"name": archive, "sha256": file_hash(carried / archive)})
    (carried / "manifest.json").write_text(json.dumps(manifest))
    return carried


def test_a_machine_with_only_a_driver_gets_the_makers_libraries(gate, with_cuda, nvidia, tmp_path):
    def run(**settings):
        return gate(with_cuda, "", "--case", "llama-q4_0/11tokens-repack*", **settings)

    status, output = run(STAND_IN_CUDA="")
    assert (status, "nothing was run" in output, "pip" in output) == (1, True, False)
    status, output = run(STAND_IN_CUDA="8.6:A10")
    assert (status, "This machine lacks stand-in-cublas" in output) == (1, True), output

    files = {f"nvidia/cu13/lib/{f.name}": f.read_bytes() for f in nvidia.glob("nvidia/cu13/lib/*")}
    files["nvidia/cu13/lib/libmade-up.so.13"] = files["nvidia/cu13/lib/libcublas.so.13"]
    about = {"METADATA": b"Metadata-Version: 2.1\nName: stand-in-cublas\nVersion: 13.0\n"}
    write_wheel(tmp_path / "stand_in_cublas-13.0-py3-none-any.whl", files, about)
    status, output = run(STAND_IN_CUDA="8.6:A10", PIP_FIND_LINKS=str(tmp_path))
    assert (status, "cu13 on A10: 1 ok" in output) == (0, True), output


def test_files_that_are_not_the_releases(gate, carried, tmp_path):
    assert gate(tmp_path / "nowhere", "")[0] == 2
    assert "are: vulkan" in gate(carried, "", "--variant", "cu12")[1]
    (archive,) = carried.glob("archives/*gpu-vulkan*")
    archive.write_bytes(archive.read_bytes()[:-1])
    assert "is not the file that manifest.json lists" in gate(carried, "2:1002:Radeon")[1]
    archive.unlink()
    assert "copy it from the release" in gate(carried, "2:1002:Radeon")[1]


def test_the_extra_brings_a_cpu_module(original, pip_install, user, drivers, tmp_path):
    python = pip_install(tmp_path / "venv", "--no-index", "-f", original, "llama-runtime[vulkan]")
    code = "import llama_runtime.auto as auto; print(auto.runtime.cpu, auto.runtime.gpu)"
    done = user(code, program=python, LD_LIBRARY_PATH=drivers, STAND_IN_VULKAN="2:1002:Radeon")
    assert (done.stdout, done.stderr) == ("avx2 vulkan\n", "")


@pytest.mark.long
def test_a_kit_needs_only_python_and_its_results_raise_the_status(
    carried, release, ship, user, drivers, tmp_path
):
    kit = tmp_path / "kit.pyz"
    assert ship("kit", "--dist", carried, "--to", kit)[0] == 0
    assert kit.stat().st_size < 45e6
    machine = {"LD_LIBRARY_PATH": drivers, "STAND_IN_VULKAN": "2:1002:Radeon", "HOME": tmp_path}
    # That Python has neither llamaship nor NumPy.
    done = user([kit], LLAMASHIP_EVIDENCE=tmp_path / "theirs", **machine)
    assert "vulkan on Radeon, tokens a second" in done.stdout
    assert {path.name for path in (tmp_path / "cwd").iterdir()} == {"gate-results.zip", "reports"}

    shutil.unpack_archive(tmp_path / "cwd" / "gate-results.zip", carried)
    figures = json.loads((carried / "figures.json").read_bytes())
    assert {"error", "scale", "spike"} <= {row["metric"] for row in figures["noise"]}
    assert all(0 <= row["worst"] < row["threshold"] for row in figures["noise"])
    assert figures["speed"][0]["generation"] > 0
    assert release(carried)["status"] == "passed"


def test_a_kit_names_what_the_release_has(carried, ship):
    for option, words in (("--variant", "avx2, vulkan"), ("--platform", "linux-x86_64")):
        status, _, errors = ship("kit", "--dist", carried, option, "other")
        assert (status, f"it has {words}" in errors) == (2, True)
