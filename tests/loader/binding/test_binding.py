"""llama-cpp-python on our runtime: as published, as our wheel, and when it does not fit."""

import json
import re
import shutil
import subprocess
import zipfile
from email import message_from_bytes

import pytest

from llamaship.artifacts.stage import write_files
from llamaship.config.pins import Sdist, SourcePin
from llamaship.source import binding_source, fetch_source

OLDER = SourcePin(
    format_version=1,
    commit="0c1e57098bba43ac29e6e3b677cdceebdd22334f",
    tree="b2da53584951ec8aa40680229509a6646a637560",
    sdist=Sdist(
        name="llama-cpp-python",
        version="0.3.36",
        sha256="832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e",
        path="vendor/llama.cpp",
    ),
)
CHECK = ["-m", "llama_runtime", "check-binding"]
PROGRAM = """
import json, os, llama_cpp, llama_cpp.mtmd_cpp
options = dict(verbose=False, n_ctx=128, n_threads=1, n_threads_batch=1)
model = llama_cpp.Llama(os.environ["MODEL"], **options)
def chat(**more):
    question = [{"role": "user", "content": "What is an apple?"}]
    return model.create_chat_completion(question, max_tokens=12, temperature=0, **more)
answer = chat()["choices"][0]["message"]["content"]
pieces = [chunk["choices"][0]["delta"].get("content", "") for chunk in chat(stream=True)]
mean = llama_cpp.LLAMA_POOLING_TYPE_MEAN
model = llama_cpp.Llama(os.environ["MODEL"], embedding=True, pooling_type=mean, **options)
files = {line.split()[-1] for line in open("/proc/self/maps") if "/libggml-cpu" in line}
print(json.dumps([answer, pieces, model.embed("An apple"), sorted(files)]))
"""
UNAWARE = """
import multiprocessing, os, sys, llama_cpp
def start():
    llama_cpp.llama_backend_init()
    if sys.argv[1:]:
        model = llama_cpp.Llama(os.environ["MODEL"], verbose=False, n_ctx=128)
        question = [{"role": "user", "content": "What is an apple?"}]
        reply = model.create_chat_completion(question, max_tokens=12, temperature=0)
        print(reply["choices"][0]["message"]["content"])
    print(*{line.split("/")[-1] for line in open("/proc/self/maps") if "ggml-cpu" in line}, end="")
    assert "llama_runtime" not in sys.modules
    sys.stdout.flush()
if __name__ == "__main__":
    start()
    if sys.argv[1:]:
        multiprocessing.get_context("spawn").Process(target=start).start()
"""
# Prints what the binding did with ctypes, and then the error.
REFUSED = """
import sys, llama_runtime.auto
events = []
sys.addaudithook(lambda event, _: event.startswith("ctypes.dl") and events.append(event))
for attempt in range(2):
    try:
        import {module}
    except llama_runtime.LoadError as error:
        message = str(error)
    else:
        sys.exit("imported")
print(len(events), message)
"""
FIELDS = '("n_batch", ctypes.c_uint32),', '("n_ubatch", ctypes.c_uint32),'


@pytest.fixture(scope="module")
def constraints(dist):
    return "-c", dist / "site" / "constraints" / "llama-runtime" / "latest.txt"


@pytest.fixture(scope="module")
def source(pipeline):
    return binding_source(pipeline.builder.source())


@pytest.fixture(scope="module")
def stock(project, pip_install, uv_install, constraints, tmp_path_factory):
    """A Python with the runtime, and the binding as pip makes it from the pinned file."""
    folder, pin = tmp_path_factory.mktemp("stock"), project.source.sdist
    options = f"--hash=sha256:{pin.sha256} --config-settings=wheel.cmake=false"
    (folder / "wanted.txt").write_text(f"{pin.name}=={pin.version} {options}")
    with pytest.MonkeyPatch.context() as patch:
        for compiler in ("CC", "CXX"):
            patch.setenv(compiler, "/bin/false")
        # pip's cache would hand the wheel without libraries to the user's next install.
        only = "--no-cache-dir", "--no-deps", "--no-binary", pin.name
        pip_install(folder / "venv", *only, "-r", folder / "wanted.txt")
    needs = "diskcache", "jinja2", "numpy", "typing-extensions"
    return uv_install(folder / "venv", *constraints, "llama-runtime[cpu]", *needs)


@pytest.fixture(scope="module")
def repacked(pip_install, constraints, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repacked")
    return pip_install(folder, "--no-compile", *constraints, "llama-cpp-python")


@pytest.fixture
def beside(user, stock, tmp_path):
    """Runs with those files of a binding in the place of the installed one."""

    def run(files, code, **settings):
        write_files(tmp_path / "binding", files)
        # An edit that keeps a file's size, within a second, would not outdate its bytecode.
        settings |= {"PYTHONPATH": tmp_path / "binding", "PYTHONDONTWRITEBYTECODE": 1}
        return user(code, program=stock, check=False, **settings)

    return run


@pytest.fixture(scope="module")
def older(project, cache):
    return binding_source(fetch_source(OLDER, project.root, cache))


def swapped(source, first, second, path="llama_cpp/llama_cpp.py"):
    text = source[path].decode()
    assert text.count(first) == text.count(second) == 1
    text = text.replace(first, "\0").replace(second, first).replace("\0", second)
    return source | {path: text.encode()}


def assert_it_works(user, python, start):
    answer, pieces, embedding, modules = json.loads(user(start + PROGRAM, program=python).stdout)
    assert answer.startswith("An apple is a") and "fruit" in answer
    assert "".join(pieces) == answer and len(list(filter(None, pieces))) > 5
    ours = """
        import os, llama_runtime
        model, runtime = llama_runtime.Model(os.environ["MODEL"], threads=1), llama_runtime.load()
        print(f"{runtime.lib_dir}/libggml-cpu-{runtime.cpu}.so", *model.embed("An apple"))
    """
    module, *expected = user(ours, program=python).stdout.split()
    assert modules == [module]
    assert embedding == pytest.approx(list(map(float, expected)), abs=0.05)


def test_the_published_binding_chats_streams_and_embeds_after_auto(user, stock, source):
    package = next(stock.parents[1].glob("lib/*/site-packages/llama_cpp"))
    assert not list(package.rglob("*.so*"))
    for path in package.rglob("*.py"):
        assert path.read_bytes() == source[path.relative_to(package.parent).as_posix()]
    assert_it_works(user, stock, "import llama_runtime.auto")


def test_our_wheel_needs_no_extra_import(user, repacked):
    assert_it_works(user, repacked, "")
    for order in ("llama_cpp, llama_runtime.auto", "llama_runtime.auto, llama_cpp"):
        assert user(f"import {order}", program=repacked).stderr == ""
    assert user([*CHECK, "llama_cpp"], program=repacked).stdout.count("llama_cpp fits") == 1


def test_our_wheel_is_the_published_binding_with_one_import(dist, source, project):
    (path,) = dist.glob("llama_cpp_python-*-py3-none-any.whl")
    with zipfile.ZipFile(path) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    release = project.matrix.version
    version = f"{project.source.sdist.version}+llama.runtime.{release}"
    info = f"llama_cpp_python-{version}.dist-info"
    metadata = message_from_bytes(files[f"{info}/METADATA"])
    assert (metadata["Version"], metadata["License-File"]) == (version, "LICENSE.md")
    assert files[f"{info}/licenses/LICENSE.md"] == source["LICENSE.md"]
    wanted = {f"llama-runtime-cpu=={release}", f'llama-runtime-cu12=={release}; extra == "cu12"'}
    assert wanted <= set(metadata.get_all("Requires-Dist"))
    package = [name for name in source if name.startswith("llama_cpp/")]
    assert [name for name in package if files[name] != source[name]] == ["llama_cpp/__init__.py"]
    assert files["llama_cpp/__init__.py"].endswith(source["llama_cpp/__init__.py"])


@pytest.fixture
def unaware(user, stock, dist, tmp_path):
    """Runs the published binding on an unpacked flat archive. Returns the lines that it prints."""
    (archive,) = dist.glob("flat/*.tar.gz")
    (flat := tmp_path / "any name").mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", flat], check=True)
    (tmp_path / "unaware.py").write_text(UNAWARE)

    def run(*arguments, prefix=()):
        command = [tmp_path / "unaware.py", *arguments]
        done = user(command, program=stock, prefix=prefix, LLAMA_CPP_LIB_PATH=flat)
        return done.stdout.splitlines()

    return run


def test_the_folder_alone_is_enough_also_in_a_spawned_child(unaware, user, stock):
    best = user("import llama_runtime; print(llama_runtime.load().cpu)", program=stock).stdout
    answer, module, *child = unaware("answer")
    assert answer.startswith("An apple is a") and "fruit" in answer
    assert (module, child) == (f"libggml-cpu-{best.strip()}.so", [answer, module])


@pytest.mark.parametrize("cpu", ["Nehalem", "Haswell,-xsave"])
def test_the_folder_alone_is_enough_on_an_old_cpu(unaware, cpu):
    assert unaware(prefix=["qemu-x86_64", "-cpu", cpu]) == ["libggml-cpu-x64.so"]


def test_imported_first_it_keeps_its_own_libraries_with_a_warning(user, stock, tree):
    """A copy of our libraries stands in for those that the binding would have compiled."""
    code = "import llama_cpp, llama_runtime.auto, os; print(os.environ.get('MTMD_CPP_LIB'))"
    done = user(code, program=stock, LLAMA_CPP_LIB_PATH=tree / "lib")
    assert "<string>:1: RuntimeWarning: llama_cpp was imported before llama_runtime" in done.stderr
    assert done.stdout == "None\n"


def test_a_child_process_may_import_it_first_and_is_still_checked(beside, source, installed):
    code = "import llama_cpp, llama_runtime.auto"
    ggml = f"ctypes.CDLL('{installed}/lib/libggml.so')"
    count = f"import ctypes; print({ggml}.ggml_backend_dev_count())"
    inherited = {"LLAMA_RUNTIME_DIR": installed, "LLAMA_CPP_LIB_PATH": installed / "lib"}
    done = beside(source, f"{code}; {count}", **inherited)
    # The binding's import makes libggml choose, and ggml's own log says so.
    assert re.fullmatch(r"load_backend: loaded CPU backend from .*\n", done.stderr)
    assert (done.returncode, done.stdout) == (0, "1\n")
    assert "n_ubatch is at offset 4" in beside(swapped(source, *FIELDS), code, **inherited).stderr


def test_the_pinned_binding_is_known_by_its_hash_alone(user, stock):
    code = """
        import sys, llama_runtime.auto
        before = set(sys.modules)
        import llama_cpp.mtmd_cpp
        print(*(name for name in sys.modules.keys() - before if name.startswith("llama_runtime")))
        print(type(llama_cpp.mtmd_cpp.__loader__).__name__)
    """
    *imported, loader = user(code, program=stock).stdout.split()
    assert sorted(imported) == ["llama_runtime._binding", "llama_runtime._binding.llama_cpp"]
    assert loader == "SourceFileLoader"


def test_an_edited_binding_that_fits_is_admitted_while_other_threads_import(beside, source):
    edit = b"""
import threading
other = threading.Thread(target=__import__, args=["colorsys"])
other.start()
other.join(20)
assert not other.is_alive()
"""
    path = "llama_cpp/llama_cpp.py"
    code = "import llama_runtime.auto, llama_cpp; print(llama_cpp.llama_max_devices() > 0)"
    done = beside(source | {path: source[path] + edit}, code)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_check_binding_passes_the_pinned_binding(user, stock, project):
    report = json.loads(user([*CHECK, "llama_cpp", "--json"], program=stock).stdout)
    assert (report["differences"], report["commit"]) == ({}, project.source.commit)
    assert report["functions"] > 300 and report["structs"] > 30 and report["constants"] > 300


def test_an_older_binding_is_refused_before_any_call(beside, older, project):
    fits = f"fits llama-cpp-python=={project.source.sdist.version}."
    message = beside(older, REFUSED.format(module="llama_cpp")).stdout
    assert message.startswith("0 llama-cpp-python 0.3.36 is made for another llama.cpp")
    assert "llama_context_params has 160 bytes" in message and fits in message
    assert "/site/constraints/llama-runtime/llama-cpp-python-0.3.36.txt" in message
    done = beside(older, [*CHECK, "llama_cpp"])
    assert done.returncode == 1 and fits in done.stdout
    assert "differs: llama_context_params.defrag_thold is at offset 84" in done.stdout
    assert "differs: llama_free_model is not a function of this runtime" in done.stdout


def test_two_swapped_fields_are_refused_before_any_call(beside, source):
    edited = swapped(source, *FIELDS)
    differences = {
        "llama_context_params.n_ubatch": "is at offset 4, but at 8 in C",
        "llama_context_params.n_batch": "is at offset 8, but at 4 in C",
    }
    first, *named, advice = beside(edited, REFUSED.format(module="llama_cpp")).stdout.splitlines()
    assert first.startswith("0 ") and advice.endswith("as it was published; reinstall that.")
    assert named == [f"  {name} {how}" for name, how in differences.items()]
    done = beside(edited, [*CHECK, "llama_cpp", "--json"])
    assert (done.returncode, json.loads(done.stdout)["differences"]) == (1, differences)


def test_the_multimodal_module_is_checked_when_it_is_imported(beside, source):
    fields = '("use_gpu", c_bool),', '("print_timings", c_bool),'
    edited = swapped(source, *fields, path="llama_cpp/mtmd_cpp.py")
    assert beside(edited, "import llama_runtime.auto, llama_cpp").returncode == 0
    message = beside(edited, REFUSED.format(module="llama_cpp.mtmd_cpp")).stdout
    assert "mtmd_context_params.use_gpu is at offset 16, but at 0 in C" in message


def test_the_release_that_fits_is_named(beside, source, older, tree, dist, project):
    """A runtime whose description lacks a function stands in for one of another pin."""
    abi = json.loads((tree / "share" / "abi.json").read_bytes())
    del abi["functions"]["llama_decode"]
    (tree / "share" / "abi.json").write_text(json.dumps(abi))
    command = [*CHECK, "llama_cpp", "--from", dist / "site"]
    done = beside(source, command, LLAMA_RUNTIME_DIR=tree)
    assert done.returncode == 1
    assert done.stdout.endswith(f"llama-runtime {project.matrix.version} fits llama_cpp.\n")
    assert beside(source, [*command, "--offline"], LLAMA_RUNTIME_DIR=tree).stdout == done.stdout
    assert "No release of llama-runtime on that site fits" in beside(older, command).stdout


def test_a_fetched_runtime_names_the_release_with_no_connection(beside, older, tree):
    (tree / "fetched.json").write_text(json.dumps({"bindings": {"0.3.36": "0.0.9"}}))
    message = beside(older, REFUSED.format(module="llama_cpp"), LLAMA_RUNTIME_DIR=tree).stdout
    assert "llama-runtime 0.0.9 fits 0.3.36: fetch it with --version 0.0.9." in message


OWN = """
import ctypes
lib = ctypes.CDLL("/nowhere/libllama.so")
lib.llama_n_ctx.argtypes, lib.llama_n_ctx.restype = [ctypes.c_void_p], ctypes.{}
print("context:", lib.llama_n_ctx(None))
"""


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (OWN.format("c_uint32"), 0, "own fits llama.cpp"),
        (OWN.format("c_float"), 1, "differs: llama_n_ctx returns c_float, but uint32_t in C"),
        ("", 2, "declares no function or struct"),
        ("import nothing_of_that_name", 2, "cannot import own: ModuleNotFoundError"),
        ("raise SystemExit(0)", 2, "cannot import own: SystemExit"),
    ],
    ids=["fits", "differs", "empty", "broken", "exits"],
)
def test_check_binding_takes_any_ctypes_file(user, tmp_path, text, status, message):
    (tmp_path / "own.py").write_text(text)
    done = user([*CHECK, tmp_path / "own.py"], check=False)
    assert done.returncode == status
    assert message in (done.stderr if status == 2 else done.stdout)
    assert "context:" not in done.stdout


def test_a_missing_description_lets_no_other_binding_in(beside, older, tree):
    (tree / "share" / "abi.json").unlink()
    done = beside(older, "import llama_runtime.auto, llama_cpp", LLAMA_RUNTIME_DIR=tree)
    assert (done.returncode, "abi.json is damaged" in done.stderr) == (1, True)


def test_a_damaged_description_is_named(beside, older, tree):
    shutil.copy(tree / "share" / "selftest.bin", tree / "share" / "abi.json")
    for code in ([*CHECK, "llama_cpp"], "import llama_runtime.auto, llama_cpp"):
        done = beside(older, code, LLAMA_RUNTIME_DIR=tree)
        assert done.returncode == 1 and "abi.json is damaged" in done.stderr


def test_the_manuals_way_to_start_the_published_server(
    user, stock, uv_install, repository, tmp_path
):
    page = (repository / "docs" / "using" / "llama-cpp-python.md").read_text()
    code = re.search(r'python -c "(.*llama_cpp\.server.*)"', page)[1]
    needs = (
        "fastapi",
        "uvicorn",
        "pydantic-settings",
        "sse-starlette",
        "starlette-context",
        "pyyaml",
    )
    uv_install(stock.parents[1], *needs)
    done = user(["-c", code, "--model", tmp_path / "absent.gguf"], program=stock, check=False)
    # It has opened the libraries, and has come to the model.
    assert f"Model path does not exist: {tmp_path}/absent.gguf" in done.stderr
