"""Takes releases of bindings through `init`, `pin` and `release` as a new maintainer would.

Then it publishes those of llama-cpp-python on one site, and asks the real model through each wheel.
Its folders are in the cache. A pin that has passed with this llamaship is not taken again.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time

from llamaship.builder.cmake import NATIVE
from llamaship.cache import Cache, digest, folder_hashes
from llamaship.config.defaults import DEFAULTS, MATRIX_FILE
from llamaship.config.project import load_project
from llamaship.progress import Progress
from llamaship.smoke.cases.real_model import real_model

PYTHON = "llama-cpp-python"
PINS = [
    *(f"{PYTHON}==0.3.{number}" for number in (16, 23, 30, 34, 35, 36)),
    *(f"node-llama-cpp=={version}" for version in ("3.19.1", "3.22.3")),
    *(f"llama-cpp-2=={version}" for version in ("0.1.154", "0.1.161")),
]
ASK = """
import sys, llama_cpp, llama_runtime
model = llama_cpp.Llama(sys.argv[1], verbose=False)
asked = [{"role": "user", "content": "What is an apple?"}]
reply = model.create_chat_completion(asked, max_tokens=24, temperature=0)
assert "fruit" in reply["choices"][0]["message"]["content"], reply
print(llama_cpp.__version__, llama_runtime.load().commit)
"""
CACHE = Cache.of_user(Progress())
HOME = CACHE.root / "pins"


def this_llamaship():
    sources = folder_hashes(NATIVE.parent).items()
    own = {name: sha256 for name, sha256 in sources if "__pycache__" not in name}
    return digest(own, folder_hashes(DEFAULTS / "recipes"))


def ship(folder, *arguments):
    """Returns the seconds that it took."""
    start = time.monotonic()
    subprocess.run([sys.executable, "-m", "llamaship", *arguments], cwd=folder, check=True)
    return round(time.monotonic() - start)


def release(pin):
    folder = HOME / pin
    done = folder / "passed.json"
    if done.exists() and json.loads(done.read_text())["llamaship"] == this_llamaship():
        return json.loads(done.read_text())
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    ship(folder, "init")
    seconds = {
        "pin": ship(folder, "pin", pin),
        "release": ship(folder, "release", "--variant=avx2"),
    }
    manifest = json.loads((folder / "dist" / "manifest.json").read_text())
    (variant,) = manifest["variants"]
    assert variant["status"] == "passed", variant
    records = (json.loads((folder / "dist" / name).read_text()) for name in variant["evidence"])
    (run,) = [r for r in records if (r["subject"]["check"], r["machine"]) == ("smoke", "native")]
    about = {
        "llamaship": this_llamaship(),
        "commit": manifest["commit"],
        "cases": len({result["case"] for result in run["results"] if not result["skipped"]}),
        "traits": list(manifest["traits"]),
        "left_out": manifest["left_out"],
        "seconds": seconds,
    }
    done.write_text(json.dumps(about))
    return about


def ask_through_one_site(commits):
    """A site takes each version once, so each release gets the binding's version as its own."""
    site = HOME / "site"
    shutil.rmtree(site, ignore_errors=True)
    for version in commits:
        folder = HOME / f"{PYTHON}=={version}"
        matrix = folder / "versioned.yaml"
        text = (folder / MATRIX_FILE).read_text()
        matrix.write_text(re.sub(r"(?m)^version: .*", f"version: {version}", text))
        where = "--matrix", matrix, "--dist", folder / "versioned"
        ship(folder, "release", "--variant=avx2", *where)
        ship(folder, "publish", *where, "--to", site, "--url", site.as_uri())
    model = real_model(load_project(DEFAULTS / MATRIX_FILE).model, CACHE)
    environment = HOME / "venv"
    subprocess.run(
        [sys.executable, "-m", "venv", "--clear", "--without-pip", environment], check=True
    )
    python = environment / "bin" / "python"
    for version, commit in commits.items():
        constraints = site / "constraints" / "llama-runtime" / f"{PYTHON}-{version}.txt"
        pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
        subprocess.run([*pip, "--constraint", constraints, PYTHON], check=True)
        answer = subprocess.check_output([python, "-I", "-c", ASK, model], text=True)
        assert answer.split() == [version, commit], answer
        print(f"{PYTHON} {version} gives the right answer")


def main():
    parser = argparse.ArgumentParser("nox -s pins --")
    parser.add_argument("pins", nargs="*", default=PINS, metavar="NAME==VERSION")
    parser.add_argument("--no-site", action="store_true", help="stop after the releases")
    options = parser.parse_args()
    passed = {}
    for pin in options.pins:
        try:
            passed[pin] = release(pin)
        except subprocess.CalledProcessError:
            print(f"FAILED {pin}", flush=True)
    commits = {
        pin.partition("==")[2]: about["commit"] for pin, about in passed.items() if PYTHON in pin
    }
    if commits and not options.no_site:
        ask_through_one_site(commits)
    for pin, about in passed.items():
        traits = ", ".join(about["traits"]) or "none"
        print(f"{pin}: {about['cases']} cases; traits: {traits}; seconds: {about['seconds']}")
    print(f"{len(passed)} passed, {len(options.pins) - len(passed)} failed")
    return len(passed) < len(options.pins)


sys.exit(main())
