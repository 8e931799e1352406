import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from llamaship.cache import Cache, file_hash, folder_hashes
from llamaship.loader._load.steps import open_steps, step, token_bytes
from llamaship.pipeline.steps import Pipeline
from llamaship.progress import Progress
from llamaship.smoke.cases.real import MODEL_REFERENCE, ModelReference
from llamaship.smoke.cases.references import read_reference
from llamaship.smoke.runner import launch, run
from llamaship.toolchain import install_toolchain


@pytest.fixture(scope="module")
def manifest(dist):
    return json.loads((dist / "manifest.json").read_bytes())


def test_the_wheels_answer(user, answers):
    done = user(answers)
    assert done.stdout.strip() in ("avx2", "avx512")
    assert done.stderr == ""


def test_it_runs_on_glibc_2_17(installed, project, cache, model):
    """The toolchain's sysroot is that C library, with its dynamic linker."""
    prefix = install_toolchain(project.toolchains["linux-x86_64"], cache).bin.parent
    (linker,) = prefix.glob("*/sysroot/lib64/ld-2.17.so")
    libraries = f"{linker.parent}:{prefix / 'lib'}"
    old = [linker, "--inhibit-cache", "--library-path", libraries]
    steps = [step("module", str(installed / "lib/libggml-cpu-avx2.so")), *open_steps(str(model))]
    reference = read_reference(project.pins / MODEL_REFERENCE, ModelReference)
    steps += [step("tokenize", reference.prompt, 1)]
    steps += [step("generate", token_bytes(reference.prompt_tokens), 3)]
    runner = str(installed / "lib/llama_runtime-runner")
    outcome = run(runner, steps, 60, lambda command, *rest: launch([*old, *command], *rest))
    assert outcome.problem is None
    assert outcome.replies[-2] == token_bytes(reference.prompt_tokens)
    assert outcome.replies[-1] == b"An\0 apple\0 is\0"


def test_the_manifest_lists_every_file(dist, manifest):
    listed = {file["name"]: file["sha256"] for file in manifest["files"]}
    found = {name: h for name, h in folder_hashes(dist).items() if not name.startswith("site/")}
    assert listed | {"manifest.json": file_hash(dist / "manifest.json")} == found
    assert {"report.html", "junit.xml", "abi/linux-x86_64.json"} <= listed.keys()
    archives = [name for name in listed if name.startswith("archives/")]
    assert sorted(part["archive"] for part in manifest["parts"]) == sorted(archives)


def test_what_is_installed_is_what_was_tested(dist, manifest, installed):
    for variant in manifest["variants"]:
        module = file_hash(installed / "lib" / f"libggml-cpu-{variant['variant']}.so")
        records = [json.loads((dist / name).read_bytes()) for name in variant["evidence"]]
        assert {record["subject"]["module"] for record in records} == {None, module}
        machines = {r["machine"] for r in records if r["subject"]["check"] == "smoke"}
        assert (variant["status"] == "passed") == ("native" in machines)
        assert (variant["status"] == "unverified") == (not machines)
        assert ("qemu" in machines) == (variant["variant"] != "avx512")
    for descriptor in installed.glob("components/*.json"):
        for name, sha256 in json.loads(descriptor.read_bytes())["files"].items():
            assert file_hash(installed / name) == sha256


def test_archives_unpack_to_the_wheels_tree_and_each_file_has_one_owner(dist):
    wheels, archives = [], []
    for path in dist.glob("*manylinux*.whl"):
        with zipfile.ZipFile(path) as wheel:
            names = [name for name in wheel.namelist() if re.match("llama_runtime/.*/", name)]
            wheels += [(n.partition("/")[2], hashlib.sha256(wheel.read(n)).digest()) for n in names]
    for path in dist.glob("archives/*"):
        with tarfile.open(path) as tar:
            assert all(member.isfile() for member in tar)
            archives += [(m.name, hashlib.sha256(tar.extractfile(m).read()).digest()) for m in tar]
    assert sorted(wheels) == sorted(archives) == sorted(dict(wheels).items())
    assert {"lib/libllama.so", "lib/libmtmd.so", "include/llama.h"} <= dict(wheels).keys()


@pytest.mark.parametrize(
    ("wheel", "notice", "words"),
    [
        ("core", "llama.cpp", b"The ggml authors"),
        ("core", "stb_image", b"Sean Barrett"),
        ("core", "miniaudio", b"David Reid"),
        ("core", "libstdc++-gpl", b"GNU GENERAL PUBLIC LICENSE"),
        ("core", "libstdc++-exception", b"RUNTIME LIBRARY EXCEPTION"),
        ("cpu", "yarn", b"Jeffrey Quesnelle"),
        ("cpu", "llamafile", b"Mozilla Foundation"),
    ],
)
def test_licences_ship(installed, wheel, notice, words):
    (path,) = installed.parent.glob(f"llama_runtime_{wheel}-*.dist-info/licenses/{notice}.txt")
    assert words in path.read_bytes()


def test_a_second_release_only_packs_and_gives_the_same_wheels(dist, project, cache, tmp_path):
    titles = []

    class Listening(Progress):
        def task(self, title):
            titles.append(title)
            return super().task(title)

    Pipeline(project, Cache(cache.root, Listening())).release(project.select(), tmp_path / "d")
    assert titles == ["package llama-runtime 0.1.0"]
    assert folder_hashes(tmp_path / "d", "*.whl") == folder_hashes(dist, "*.whl")


@pytest.fixture
def from_git(repository, uv_install, tmp_path):
    """The command, installed from a clone, and a project that it has started."""
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=repository, text=True).split("\0"):
        if (repository / name).is_file():
            (tmp_path / "git" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repository / name, tmp_path / "git" / name)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Copy"]):
        subprocess.run(["git", *command], cwd=tmp_path / "git", check=True)
    python = uv_install(tmp_path / "tool", f"git+{(tmp_path / 'git').as_uri()}")
    tool = python.with_name("llamaship")

    mine = tmp_path / "my bindïng"
    mine.mkdir()
    subprocess.run([tool, "init"], cwd=mine, check=True)
    # The wheels name each GPU variant of their matrix, so this one inherits them all.
    matrix = mine / "build_matrix.yaml"
    matrix.write_text(re.sub(r"(?m)^(platforms|gpu_variants):.*", "", matrix.read_text()))
    return tool, mine


def test_installed_from_git_it_releases_the_same_wheels(from_git, dist):
    tool, mine = from_git
    subprocess.run([tool, "release"], cwd=mine, check=True)
    assert folder_hashes(mine / "dist", "*.whl") == folder_hashes(dist, "*.whl")


@pytest.mark.long
def test_installed_from_git_it_releases_under_another_name(
    from_git, pip_install, dist, user, answers, tmp_path
):
    """The name is part of each library, so this builds a second core."""
    tool, mine = from_git
    matrix = (mine / "build_matrix.yaml").read_text().replace("llama-runtime", "acme-llm")
    (mine / "build_matrix.yaml").write_text(matrix + "wheels: [{name: avx2, variants: [avx2]}]")
    subprocess.run([tool, "release", "--variant", "avx2"], cwd=mine, check=True)
    links = ["--no-index", "--find-links", dist, "--find-links", mine / "dist"]
    both = pip_install(tmp_path / "both", *links, "llama-runtime[cpu]", "acme-llm[avx2]")
    # The first is made global, as some bindings do, so that it would capture the second's calls.
    first = "import ctypes; ctypes.CDLL(acme_llm.load().lib_dir + '/libllama.so', os.RTLD_GLOBAL)"
    code = "\n".join([answers.replace("llama_runtime", "acme_llm"), first, answers])
    assert user(code, program=both, LLAMA_RUNTIME_CPU="avx").stdout.split() == ["avx2", "avx"]
