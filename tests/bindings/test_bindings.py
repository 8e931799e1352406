"""Published bindings, with no edit and no import of ours, on runtimes fetched from one site."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from llamaship.cache import Cache
from llamaship.cli.main import main
from llamaship.config.project import load_project
from llamaship.pipeline.steps import Pipeline
from llamaship.source import fetch_source
from support import bindings
from support.projects import write_project

pytestmark = pytest.mark.bindings

NAMES = ["llama_cpp_py_sync", "yzma", "llama_cpp_2", "node_llama_cpp"]
# Enough to tell a right pick from a wrong one.
VARIANTS = ["x64", "avx2"]


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    """The project whose pin is node-llama-cpp."""
    root = tmp_path_factory.mktemp("second")
    write_project(root)
    shutil.copyfile(bindings.PROGRAMS / "source.yaml", root / "pins" / "source.yaml")
    matrix = root / "build_matrix.yaml"
    text = re.sub(r"(?m)^version: .*", "version: 0.0.5", matrix.read_text())
    matrix.write_text(text)
    return load_project(matrix)


@pytest.fixture(scope="module")
def fetch(dist, second, python, cache, tmp_path_factory, session_evidence):
    class SessionCache(Cache):
        evidence = session_evidence

    releasing = Pipeline(second, SessionCache(cache.root, cache.progress))
    releasing.release(second.select(VARIANTS), second.root / "dist")
    site = tmp_path_factory.mktemp("site")
    for release in (dist, second.root / "dist"):
        assert main(["publish", "--dist", str(release), "--to", str(site)]) == 0

    def flat_runtime(binding):
        folder = tmp_path_factory.mktemp("fetched")
        command = [python, "-m", "llama_runtime", "fetch", "--from", site, "--to", "any-name"]
        options = ["--layout", "flat", "--platform", "linux-x86_64", "--cache", "downloads"]
        bindings.run(folder, *command, *options, "--binding", binding)
        return folder / "any-name"

    return flat_runtime


@pytest.fixture(scope="module")
def llama_cpp_py_sync(fetch, tmp_path_factory):
    return bindings.build_python(tmp_path_factory.mktemp("python"), fetch(bindings.PY_SYNC))


@pytest.fixture(scope="module")
def yzma(fetch, project, tmp_path_factory):
    return bindings.build_go(tmp_path_factory.mktemp("go"), fetch(project.source.bindings[0]))


@pytest.fixture(scope="module")
def llama_cpp_2(fetch, tmp_path_factory):
    return bindings.build_rust(tmp_path_factory.mktemp("rust"), fetch("llama-cpp-2==0.1.159"))


@pytest.fixture(scope="module")
def node_llama_cpp(fetch, second, cache, tmp_path_factory):
    source = fetch_source(second.source, second.root, cache)
    runtime = fetch("node-llama-cpp==3.22.1")
    return bindings.build_node(tmp_path_factory.mktemp("node"), runtime, source)


def start(user, program, *arguments, prefix=()):
    """Returns its text, and the variants of the CPU modules that it had open."""
    executable, *rest = program.command
    done = user([*rest, *arguments], prefix=prefix, program=executable, **program.settings)
    mapped = re.findall(r"(?m) (/\S*/lib[^/\s]*(?:ggml|llama)[^/\s]*\.so\S*)$", done.stdout)
    assert {Path(file).parent for file in mapped} == {program.runtime}, done.stderr
    return done.stdout, set(re.findall(r"/libggml-cpu-([\w-]+)\.so", done.stdout))


@pytest.mark.parametrize("name", NAMES)
def test_it_answers_with_the_module_that_the_loader_picks(request, user, project, model, name):
    program = request.getfixturevalue(name)
    text, variants = start(user, program, model, project.model.question)
    answer = text.partition("\n")[0]
    assert answer.startswith("An apple is a") and project.model.answer_mentions in answer
    doctor = user(["doctor", "--json"], program=program.runtime / "llama_runtime-runner")
    assert variants == {json.loads(doctor.stdout)["cpu"]}


@pytest.mark.parametrize(
    ("cpu", "variant"), [("Nehalem", "x64"), ("Haswell,-xsave", "x64"), ("Haswell", "avx2")]
)
@pytest.mark.parametrize("name", NAMES)
def test_it_picks_the_module_for_an_older_cpu(request, user, name, cpu, variant):
    program = request.getfixturevalue(name)
    assert start(user, program, prefix=["qemu-x86_64", "-cpu", cpu])[1] == {variant}


def test_the_crate_compiles_no_llama_cpp(llama_cpp_2):
    built = list(llama_cpp_2.command[0].parent.glob("build/llama-cpp-sys-2-*/out"))
    assert built
    objects = [file.name for folder in built for file in folder.rglob("*.o")]
    # That one is the binding's own.
    assert [name for name in objects if not name.endswith("wrapper_common.o")] == []


def test_the_cffi_binding_fits_but_for_its_own_mistakes(llama_cpp_py_sync, second, user):
    settings = llama_cpp_py_sync.settings | {"LLAMA_RUNTIME_DIR": llama_cpp_py_sync.runtime}
    (own_loader,) = second.root.glob("dist/llama_runtime-*.whl")
    settings["PYTHONPATH"] = f"{own_loader}:{settings['PYTHONPATH']}"
    check = ["-m", "llama_runtime", "check-binding", "llama_cpp_py_sync", "--json"]
    report = json.loads(user(check, check=False, **settings).stdout)
    assert (report["functions"], report["structs"]) == (325, 36)
    # Its generator drops the values that are not plain numbers, at every commit.
    assert all(re.match("LLAMA_(ROPE|TOKEN_ATTR)_", name) for name in report["differences"])


def test_yzma_declares_what_the_default_pin_has(dist, tmp_path):
    abi = json.loads((dist / "abi" / "linux-x86_64.json").read_bytes())
    program = bindings.build_go(tmp_path, runtime=None)
    module = bindings.run(
        tmp_path, "go", "list", "-m", "-f={{.Dir}}", "github.com/hybridgroup/yzma"
    )
    files = [
        *Path(module.strip()).glob("pkg/llama/*.go"),
        *Path(module.strip()).glob("pkg/mtmd/*.go"),
    ]
    text = re.sub(r"//.*", "", "".join(file.read_text() for file in files))
    declared = re.findall(r'\.Prep\("(\w+)",([^()]*)\)', text)
    assert len(declared) > 300
    for name, types in declared:
        assert types.count("&") == 1 + len(abi["functions"][name]["parameters"]), name

    theirs = subprocess.check_output([*program.command, "layouts"], text=True).lower()
    ours = "".join(
        f"{struct} {field['name']} {field['offset']} {field['size']}\n"
        for struct in ("llama_model_params", "llama_context_params")
        for field in abi["types"][f"struct {struct}"]["fields"]
    )
    # It has words of its own for some fields, so the names are left out.
    assert re.findall(r"\d+ \d+\n", theirs) == re.findall(r"\d+ \d+\n", ours)
