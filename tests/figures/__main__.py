import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from llamaship.artifacts.speeds import Spread

PAIRS, PROCESSES = 200, 41
# Each process detects and chooses once, as a user's does.
CHOICE = """
import time
from llama_runtime._find.components import find_core
from llama_runtime._load import asking, libraries
shim = libraries.open_core(find_core())
start = time.perf_counter()
asking.ask(shim, action="choose")
print(time.perf_counter() - start)
"""
OPENED = """
import llama_runtime.auto
for line in open("/proc/self/maps"):
    if llama_runtime.auto.runtime.lib_dir in line:
        print(line[line.index("/"):].strip())
"""
CHECK = """
import time, llama_runtime.auto as auto
admit, spent = auto._admit, []
def timed(spec):
    start = time.perf_counter()
    admit(spec)
    spent.append(time.perf_counter() - start)
auto._admit, start = timed, time.perf_counter()
import llama_cpp
print(sum(spent), time.perf_counter() - start)
"""

IN_C = """
import ctypes, time
ggml = ctypes.CDLL("{folder}/libggml.so")
call = ggml.{function}
start = time.perf_counter()
call(b"{module}")
print(time.perf_counter() - start)
assert ggml.ggml_backend_dev_count() == 1
"""

parser = argparse.ArgumentParser("nox -s figures --")
parser.add_argument("--dist", type=Path, default=Path("dist"))
arguments = parser.parse_args()
dist = arguments.dist
manifest = json.loads((dist / "manifest.json").read_text())


def run(code, **settings):
    command, env = [python, "-I", "-c", code], os.environ | settings
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def seconds(code, **settings):
    start = time.perf_counter()
    run(code, **settings)
    return time.perf_counter() - start


def show_import(label, **settings):
    paths = sorted(set(run(OPENED, **settings).splitlines()), key=lambda p: "ggml-cpu" in p)
    bare = f"import ctypes, json\nfor path in {paths}: ctypes.CDLL(path)"
    pairs = [
        (seconds("import llama_runtime.auto", **settings), seconds(bare)) for _ in range(PAIRS)
    ]
    ours, theirs = (1000 * Spread.of(times).median for times in zip(*pairs, strict=True))
    ratio = Spread.of([first / second for first, second in pairs])
    print(f"import, {label}: {ours:.1f} ms against {theirs:.1f} ms, {ratio}")


def show_choice(tree):
    times = [1000 * float(run(CHOICE, LLAMA_RUNTIME_DIR=str(tree))) for _ in range(PROCESSES)]
    count = len(list(tree.glob("components/cpu-*")))
    print(f"detection and choice among {count} variants: {Spread.of(times)} ms")


def show_c_choice(label, tree, **settings):
    opened = run(OPENED, LLAMA_RUNTIME_DIR=str(tree), **settings).splitlines()
    module = next(path for path in opened if "ggml-cpu" in path)

    def took(function):
        code = IN_C.format(folder=tree / "lib", function=function, module=module)
        return 1000 * float(run(code, **settings))

    added = [took("ggml_backend_load_all") - took("ggml_backend_load") for _ in range(PAIRS)]
    print(f"libggml's choice, {label}: {Spread.of(added)} ms more than opening the module")


def show_check(label):
    times = zip(*(run(CHECK).split() for _ in range(PROCESSES)), strict=True)
    check, whole = (Spread.of([1000 * float(one) for one in column]) for column in times)
    print(f"ABI check of {label} binding: {check} ms of the {whole.median:.0f} ms of its import")


with tempfile.TemporaryDirectory() as scratch:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scratch], check=True)
    python, copy = Path(scratch, "bin", "python"), Path(scratch, "copy")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
    subprocess.run([*pip, "--no-index", "--find-links", dist, "llama-runtime[cpu]"], check=True)
    (installed,) = Path(scratch).glob("lib/*/site-packages/llama_runtime")
    show_import("as released")
    show_choice(installed)
    show_c_choice("as released", installed)

    descriptors = list(shutil.copytree(installed, copy).glob("components/cpu-*"))
    for path in descriptors:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "unverified"}))
    show_import("self-tested", LLAMA_RUNTIME_DIR=str(copy), XDG_CACHE_HOME=scratch)
    show_c_choice("self-tested", copy, XDG_CACHE_HOME=scratch)
    for path in descriptors:
        for number in range(9):
            twin = json.loads(path.read_text())
            twin["name"] += f"-{number}"
            path.with_stem(f"cpu-{twin['name']}").write_text(json.dumps(twin, indent=1))
    show_choice(copy)

    subprocess.run([*pip, "--find-links", dist, *dist.glob("llama_cpp_python-*.whl")], check=True)
    show_check("the pinned")
    with (installed.parent / "llama_cpp" / "llama_cpp.py").open("a") as module:
        module.write("# Edited\n")
    show_check("an edited")

wheels = ("llama_runtime_core-", "llama_runtime_cpu-")
sizes = [file["size"] / 1e6 for file in manifest["files"] if file["name"].startswith(wheels)]
print(f"core and CPU wheels: {' + '.join(f'{s:.2f}' for s in sizes)} = {sum(sizes):.2f} MB")
