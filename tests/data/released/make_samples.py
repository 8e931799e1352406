"""Wrote the samples beside it. It imports llamaship as it was at f49cfc8; README.md says more."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import yaml

from compatibility import archives
from llamaship import descriptors
from llamaship.bench.results import Case, Comparison, Entrant, Results, Spread
from llamaship.build.components import Component, File, module_file, tools_file
from llamaship.cache import Cache
from llamaship.config.defaults import DEFAULTS, write_project
from llamaship.config.project import load_project
from llamaship.evidence import Ledger, Record, Result, Subject, Verdict
from llamaship.package import backend, release, wheels
from llamaship.package.binding import fingerprint, pack_binding
from llamaship.package.parcel import Entry
from llamaship.progress import Progress
from llamaship.smoke.rules import rules_of
from llamaship.stage import contents, write_files

REAL = Path(sys.argv[1])
HERE = Path(__file__).resolve().parent
MACHINE = HERE.parents[1] / "compatibility" / "machine.py"
OUT = Path("/tmp/sample")
PLATFORM = "linux-x86_64"

FUNCTIONS = ("llama_batch_get_one", "llama_log_set", "llama_model_rope_freq_scale_train")
CONSTANTS = ("LLAMA_DEFAULT_SEED", "GGML_LOG_LEVEL_WARN")
BINDING = {
    "PKG-INFO": b"Name: llama_cpp_python\nVersion: 0.3.38\nSummary: A stand-in\n"
    b"Requires-Python: >=3.8\n",
    "llama_cpp/__init__.py": b'__version__ = "0.3.38"\n',
    "llama_cpp/llama_cpp.py": b"# A stand-in for the binding.\n",
}
RUNNER = rb"""#!/bin/sh
# A stand-in for the runner, which finds one NVIDIA card and no Vulkan.
read -r verb _
reply=$(printf 'absent\tnot found')
card='device\t8\t9\t0123456789abcdef0123456789abcdef\tA stand-in for a card'
[ "$verb" = cuda ] && reply=$(printf "library\t/usr/lib/libcuda.so.1\ndriver\t12040\n$card")
printf '0 %d\n%s' ${#reply} "$reply"
"""
TOOLS = b'#!/bin/sh\n# A stand-in for the tools.\necho "$@"\n'
# The keys that `init` does not write.
MORE_KEYS = {
    "tools: true}": "tools: true, recipe: core, runner: big-x64}",
    "    needs: [amx_tile, amx_int8]\n": """\
    needs: [amx_tile, amx_int8]
    recipe: cpu
    known_faults:
      - {reason: a stand-in for a fault, with_flags: [avx512_fp16], without_flags: [amx_bf16]}
""",
    "    lavapipe: linux-x86_64-lavapipe\n": """\
    lavapipe: linux-x86_64-lavapipe
    recipe: vulkan
    cmake: {GGML_VULKAN_VALIDATE: "OFF"}
    least_status: emulated
""",
    "\n# Each is a distribution": """
gate:
  checks:
    - {name: mine, run: [python, check.py], timeout: 30}
  waived_types: {tq1_0: a stand-in for a reason}
  known_limits:
    f5e6915c28f10330885fcb9243a93ae98d3115ab: {loud-q5_1*: a stand-in for a limit}

# Each is a distribution""",
}
REMEMBER = """
import runpy, sys
from llamaship.loader import _selftest
answers = {"avx512": "crashed: Illegal instruction", "vnni": None}
_selftest.run_selftest = lambda _, path, *rest: _selftest.Verdict(answers[path[:-3].split("-")[-1]])
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def run(*arguments, **settings):
    environment = {"PATH": os.defpath, "XDG_CACHE_HOME": str(OUT / "cache"), **settings}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False).stdout


def ship(*arguments):
    return run("-m", "llamaship", *arguments, "--matrix", OUT / "project" / "build_matrix.yaml")


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(inner) for key, inner in value.items()}
    return [shortened(inner) for inner in value[:4]] if isinstance(value, list) else value


def make_project():
    (root := OUT / "project").mkdir()
    write_project(root)
    shutil.copytree(DEFAULTS / "recipes", root / "recipes", dirs_exist_ok=True)
    text = (root / "build_matrix.yaml").read_text()
    for old, new in MORE_KEYS.items():
        assert old in text
        text = text.replace(old, new, 1)
    (root / "build_matrix.yaml").write_text(text)
    for pin in root.glob("pins/toolchain-*.yaml"):
        # Of each list of locked packages, the first stays.
        package = r" *- \{(?:name|file): .*\n"
        pin.write_text(re.sub(f"({package})(?:{package})+", r"\1", pin.read_text()))
        assert pin.stat().st_size < 2500, pin
    for pin in root.glob("pins/*.json"):
        pin.write_text(json.dumps(shortened(json.loads(pin.read_bytes()))) + "\n")
    project = load_project(root / "build_matrix.yaml").for_platform(PLATFORM)
    moved = project.source.model_copy(update={"git": "../llama.cpp", "sdist": None})
    text = yaml.safe_dump(moved.model_dump(exclude_none=True), sort_keys=False)
    (OUT / "source-from-git.yaml").write_text(text)
    return project


def small_abi():
    abi = json.loads((REAL / "abi" / f"{PLATFORM}.json").read_bytes())
    abi["functions"] = {name: abi["functions"][name] for name in FUNCTIONS}
    abi["constants"] = {name: abi["constants"][name] for name in CONSTANTS}
    kept = {}

    def keep(described):
        spellings = [described.get(key) for key in ("returns", "to", "of")]
        spellings += described.get("parameters", [])
        spellings += [field["type"] for field in described.get("fields", [])]
        if "name" in described:
            spellings.append(f"{described['kind']} {described['name']}")
        for spelling in spellings:
            if spelling in abi["types"] and spelling not in kept:
                kept[spelling] = abi["types"][spelling]
                keep(kept[spelling])

    for described in abi["functions"].values():
        keep(described)
    keep({"of": next(name for name, kind in abi["types"].items() if kind["kind"] == "array")})
    return json.dumps(abi | {"types": kept}, indent=1).encode() + b"\n"


def component(name, stand_ins, files=None):
    files = {path: f"A stand-in for {path}\n".encode() for path in stand_ins} | (files or {})
    write_files(folder := OUT / "scratch", files)
    return Component(name, {path: File.at(folder / path) for path in files}, folder)


def real_record(pattern, subject):
    """With the first result of each group, and about the stand-ins."""
    record = Record.model_validate_json(next(REAL.glob(f"evidence/{pattern}-*")).read_bytes())
    firsts = {result.group: result for result in reversed(record.results)}
    kept = tuple(r for r in record.results if r is firsts[r.group] or r.case == "coverage")
    return record.model_copy(update={"subject": subject, "results": kept})


def make_release(project):
    platform = project.platform
    rules = rules_of(project)
    with tarfile.open(next(REAL.glob("archives/*-core.tar.gz"))) as archive:
        names = [name for name in archive.getnames() if re.match("share/(cmake|pkgconfig)", name)]
        files = {name: archive.extractfile(name).read() for name in names}
    roles = descriptors.roles(project, platform)
    files |= {"share/abi.json": small_abi(), "share/binding.json": fingerprint(BINDING)}
    core = component("core", roles.values(), files | {roles["runner"]: RUNNER})

    def checked(name, backend, file, ran):
        own = component(name, [file], {file: TOOLS} if name == "tools" else {})
        about = {"core": core.digest, "module": own.files[file].sha256}
        entry = Entry(
            platform=PLATFORM,
            variant=name,
            backend=backend,
            needs=project.variants[name].needs if backend == "cpu" else (),
            gate_rules=rules.digest,
            **about,
            **({"known_limits": project.variants[name].known_limits} if backend == "cuda" else {}),
        )
        audit = Subject(check="audit", variant=name, rules="a" * 64, **about)
        records = [
            real_record("core-audit", audit.model_copy(update={"variant": "core", "module": None})),
            real_record("x64-audit", audit),
        ]
        if ran:
            records.append(real_record(f"{ran}-smoke", entry.subject))
        verdict = Verdict(name, records, {} if ran else {"native": "a stand-in for a reason"})
        said = verdict.status, verdict.reason
        if backend == "tools":
            descriptor = descriptors.describe_tools(project, core, own, *said)
        else:
            descriptor = descriptors.describe_module(project, platform, core, own, *said)
        return release.Checked(entry, verdict, contents(own) | descriptor)

    variants = [
        checked(name, project.variants[name].backend, module_file(project.variants[name]), ran)
        for name, ran in {"x64": "x64", "avx2-vnni": None, "avx512": "avx512", "cu12": None}.items()
    ]
    tools = checked("tools", "tools", tools_file(project, platform), None)

    def finish(new):
        write_files(new, {"gate/rules.json": rules.model_dump_json().encode()})
        pack_binding(project, BINDING, "cpu", new)

    backend.write_zip = archives.write_zip
    backend.write_tar = archives.write_tar
    release.write_reports = lambda *_: None
    wheels.loader_files = lambda _: {"__init__.py": b"# A stand-in for the loader.\n"}
    wheels.sbom = lambda *_: b"{}\n"
    tree = contents(core) | descriptors.describe_core(project, platform, core)
    shelf = release.Shelf(platform, tree, variants, tools)
    release.write_release(
        project, [shelf], OUT / "dist", Cache(OUT / "scratch", Progress()), finish
    )
    shutil.rmtree(OUT / "dist" / "site")
    return variants


def make_store(variants):
    """Two made-up failures, with the keys that the real records leave empty."""
    good = variants[0].verdict.records[-1]
    wrong = good.results[0].model_copy(
        update={"problem": "a stand-in for wrong output", "error": 0.5, "text": "An apple is"}
    )
    skipped = Result(group="types", case="loud-q5_1", skipped="known limit: a stand-in for a limit")
    crash = Result(group="types", case="llama-f16", problem="crashed: a stand-in", stopped=True)
    later = {"time": good.time.replace(second=59)}
    elsewhere = {"machine": "qemu", "cpu": "max", "sve_bits": 256, "driver": "a stand-in"}
    store = Ledger(OUT / "evidence")
    store.add(good.model_copy(update={"results": (wrong, skipped), **later}))
    store.add(good.model_copy(update={"results": (crash,), **later, **elsewhere}))


def make_bench(project):
    speeds = {"avx2": [90.0, 91.5, 88.0], "avx2 before": [100.0, 101.0, 99.5]}
    cases = [
        Case(model="135M", type="Q4_0", phase=phase, bytes_a_token=10**8, tokens_a_second=speeds)
        for phase in ("prompt", "generation")
    ]
    comparison = Comparison.of(cases, "avx2", "avx2 before")
    results = Results(
        name=project.name,
        version=project.matrix.version,
        commit=project.source.commit,
        cpu="A stand-in for a CPU",
        threads=2,
        rounds=3,
        prompt_tokens=128,
        generated_tokens=32,
        bandwidth=Spread.of([1.9e10, 2e10, 2.1e10]),
        contestants={name: Entrant(about="a stand-in", features="AVX2 = 1") for name in speeds},
        not_run={"amx": "a stand-in for a reason"},
        cases=cases,
        comparisons=[comparison],
        slower={"avx2": dict(comparison.losses)},
    )
    (OUT / "bench.json").write_text(results.model_dump_json(indent=1) + "\n")


def use_the_release():
    site = OUT / "site"
    assert ship("publish", "--dist", OUT / "dist", "--to", site, "--url", "https://site.invalid")
    variants = [f"--variant={name}" for name in ("x64", "avx2-vnni", "avx512", "cu12")]
    assert run(MACHINE, "fetch", "--from", site, "--to", OUT / "runtime", "--tools", *variants)
    where = {"LLAMA_RUNTIME_DIR": str(OUT / "runtime")}
    for name in ("avx512", "avx2-vnni"):
        run(
            "-c",
            REMEMBER,
            MACHINE,
            "selftest",
            LLAMA_RUNTIME_CPU=name,
            LLAMA_RUNTIME_GPU="none",
            **where,
        )
    (OUT / "doctor.json").write_bytes(run(MACHINE, "doctor", "--json", **where))
    (OUT / "list.json").write_text(json.dumps(json.loads(ship("list", "--json"))) + "\n")
    shutil.copyfile(OUT / "runtime" / "fetched.json", OUT / "fetched.json")
    (OUT / "cache" / "llama-runtime" / "selftest").rename(OUT / "verdicts")


def keep_only_text():
    """And nothing twice: the site's copies of the release's files, and the runtime's, go."""
    for name in ("scratch", "cache", "runtime"):
        shutil.rmtree(OUT / name)
    for path in [*OUT.rglob("*.lock"), *OUT.glob("site/releases/**/*")]:
        if path.is_file() and path.suffix != ".metadata":
            path.unlink()
    for path in [*OUT.glob("dist/*.whl"), *OUT.glob("dist/archives/*")]:
        archives.to_text(path)


OUT.mkdir()
sample = make_project()
make_store(make_release(sample))
make_bench(sample)
use_the_release()
keep_only_text()
shutil.copytree(OUT, HERE, dirs_exist_ok=True)
shutil.rmtree(OUT)
