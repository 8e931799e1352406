"""Releases whose compiled files are stand-ins: a line of text each. They need no toolchain.

The wheels, archives, manifest and site are the product's own work. The evidence is made up.
"""

import re
from datetime import UTC, datetime

from llamaship.artifacts.component import Component, File, module_file
from llamaship.artifacts.descriptors import describe_core, describe_module, roles
from llamaship.artifacts.evidence import Record, Result, Subject
from llamaship.artifacts.manifest import Entry, Scope
from llamaship.artifacts.stage import contents, write_files
from llamaship.artifacts.status import Expected, judge
from llamaship.cache import Cache
from llamaship.config.project import load_project
from llamaship.package.binding import pack_binding
from llamaship.package.release import Checked, PlatformRelease
from llamaship.pipeline.release import write_release
from llamaship.progress import Progress
from support.projects import write_project

PLATFORM = "linux-x86_64"
QUICK_SET = dict.fromkeys(("x64", "avx", "avx2", "avx512"), "passed")

_RULES = "0" * 64
_TIME = datetime(2020, 1, 1, tzinfo=UTC)
_CASES = {"llama-f32/stand-in": "types", "stand-in": "real model", "selftest": "self-test"}
_BINDING = {
    "PKG-INFO": b"""\
Metadata-Version: 2.1
Name: llama_cpp_python
Version: 0.3.38
Summary: A stand-in for the binding
Requires-Python: >=3.8
Requires-Dist: numpy
""",
    "llama_cpp/__init__.py": b'"""A stand-in for the binding."""\n',
}


def write_placeholder_release(
    root, version="0.1.0", statuses=QUICK_SET, progress=None, platforms=None
):
    """Writes a project into the folder `root` if it has none, and a release. Returns its dist/.

    `statuses` names each variant, with the status that its records are to give. `platforms` has
    such statuses for each of several platforms.
    """
    root.mkdir(exist_ok=True)
    releases = []
    for name, own in (platforms or {PLATFORM: statuses}).items():
        project = _project(root, version).for_platform(name)
        platform = project.platform
        core = _component(root, "core", [*roles(project, platform).values(), "share/abi.json"])
        variants = [_checked(root, project, core, *variant) for variant in own.items()]
        files = contents(core) | describe_core(project, platform, core)
        releases.append(
            PlatformRelease(
                platform, files, variants, scope=Scope(gate_cases=list(_CASES), traits={})
            )
        )
    write_release(
        project,
        releases,
        root / "dist",
        Cache(root / "cache", progress or Progress()),
        lambda new: pack_binding(project, _BINDING, "cpu", new),
    )
    return root / "dist"


def _project(root, version):
    matrix = root / "build_matrix.yaml"
    if not matrix.exists():
        write_project(root)
    text = matrix.read_text(encoding="utf-8")
    matrix.write_text(re.sub(r"(?m)^version: .*", f'version: "{version}"', text), encoding="utf-8")
    return load_project(matrix)


def _component(root, name, files):
    folder = root / "stand-ins"
    # JSON, which the ABI description must be, and the others may as well.
    write_files(folder, {file: f'"A stand-in for {file}"\n'.encode() for file in files})
    return Component(name, {file: File.at(folder / file) for file in files}, folder)


def _checked(root, project, core, name, status):
    variant = project.variants[name]
    module = _component(root, name, [module_file(variant)])
    entry = Entry(
        platform=project.platform.name,
        variant=name,
        backend=variant.backend,
        needs=variant.needs,
        core=core.digest,
        module=module.files[module_file(variant)].sha256,
        gate_rules=_RULES,
    )
    records = [_audit("core", entry.core, None), _audit(name, entry.core, entry.module)]
    if status != "unverified":
        records.append(_smoke(entry, "native" if status == "passed" else "qemu"))
    verdict = judge(records, Expected(entry.subject, _CASES))
    assert verdict.status == status
    descriptor = describe_module(project, project.platform, core, module, status, verdict.reason)
    return Checked(entry, verdict, contents(module) | descriptor)


def _audit(name, core, module):
    return Record(
        subject=Subject(check="audit", variant=name, core=core, module=module, rules=_RULES),
        machine="native",
        cpu="",
        time=_TIME,
        seconds=1,
        results=[Result(group="instructions", case=name)],
    )


def _smoke(entry, machine):
    return Record(
        subject=entry.subject,
        machine=machine,
        cpu="A stand-in for a CPU",
        cpu_flags=entry.needs,
        time=_TIME,
        seconds=1,
        results=[Result(group=group, case=case) for case, group in _CASES.items()],
    )
