"""Programs that PyInstaller froze with no option of ours, run after their environment is gone."""

import hashlib
import json
import shutil
import subprocess

import pytest

OWN = """
import os, llama_runtime
with llama_runtime.Model(os.environ["MODEL"], threads=1) as model:
    print("".join(model.generate("What is an apple?", max_tokens=10)))
print(llama_runtime.load().lib_dir)
"""
BINDING = """
import os, llama_cpp
model = llama_cpp.Llama(os.environ["MODEL"], verbose=False, n_threads=1, n_threads_batch=1)
question = [{"role": "user", "content": "What is an apple?"}]
reply = model.create_chat_completion(question, max_tokens=10, temperature=0)
print(reply["choices"][0]["message"]["content"])
model.close()
"""


@pytest.fixture(scope="module")
def frozen(dist, uv_install, tmp_path_factory):
    root = tmp_path_factory.mktemp("frozen")
    constraints = dist / "site" / "constraints" / "llama-runtime" / "latest.txt"
    wanted = "-c", constraints, "llama-cpp-python", "pyinstaller"
    python = uv_install(root / "venv", *wanted)
    for name, text, form in (("own", OWN, "--onefile"), ("binding", BINDING, "--onedir")):
        (root / f"{name}.py").write_text(text)
        command = [python, "-m", "PyInstaller", "--log-level=WARN", form, f"{name}.py"]
        subprocess.run(command, cwd=root, check=True)
    for folder in ("venv", "build"):
        shutil.rmtree(root / folder)
    return (root / "dist").rename(root / "moved")


def test_one_file_generates_text(user, frozen):
    done = user([], program=frozen / "own")
    text, libraries = done.stdout.splitlines()
    assert (text.startswith("An apple is a"), done.stderr) == (True, "")
    assert "_MEI" in libraries


def test_a_program_that_imports_only_the_binding_chats(user, frozen):
    done = user([], program=frozen / "binding" / "binding")
    assert (done.stdout.startswith("An apple is a"), done.stderr) == (True, "")


def test_every_variant_is_there_with_the_bytes_that_were_tested(frozen, installed):
    tree = frozen / "binding" / "_internal" / "llama_runtime"
    for descriptor in (installed / "components").iterdir():
        assert (tree / "components" / descriptor.name).read_bytes() == descriptor.read_bytes()
        for name, sha256 in json.loads(descriptor.read_bytes())["files"].items():
            if not name.startswith("include/"):
                assert hashlib.sha256((tree / name).read_bytes()).hexdigest() == sha256


def test_the_self_test_runs_in_a_frozen_program(user, frozen, tmp_path):
    copy = shutil.copytree(frozen / "binding", tmp_path / "program", symlinks=True)
    descriptor = copy / "_internal" / "llama_runtime" / "components" / "cpu-avx2.json"
    descriptor.write_text(
        json.dumps(json.loads(descriptor.read_bytes()) | {"status": "unverified"})
    )
    done = user([], program=copy / "binding", LLAMA_RUNTIME_CPU="avx2")
    assert done.stdout.startswith("An apple is a")
    assert list((tmp_path / "xdg" / "llama-runtime" / "selftest").glob("*.json"))
