"""Writes a kit: a Python program that holds a part of a release, llamaship and its libraries."""

import json
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from llamaship.artifacts.manifest import MANIFEST, Entry
from llamaship.artifacts.release_dir import ReleaseDir
from llamaship.cache import Cache
from llamaship.errors import InputError
from llamaship.process import run_logged
from llamaship.smoke import bundle
from llamaship.smoke.rules import gate_code
from llamaship.tables.architectures import ARCHITECTURES

# Those that `llamaship gate` imports. Each is taken at the version that is installed here.
_LIBRARIES = (
    *("dulwich", "filelock", "gguf", "jinja2", "numpy", "packageurl-python", "packaging"),
    *("platformdirs", "psutil", "pydantic", "pyelftools", "PyYAML", "requests", "rich"),
    "safetensors",
)
_UNUSED = ("__pycache__", "tests", "bin", "f2py", "*.pyi", "*.a", "*.h")


def write_kit(
    release: ReleaseDir,
    entries: Sequence[Entry],
    python: str,
    file: Path,
    cache: Cache,
    *,
    with_model: bool,
) -> None:
    if bundle.bundled_rules(release).code != gate_code():
        raise InputError(f"make the kit with the llamaship that made {release.folder}")
    platform = entries[0].platform
    core = json.loads(release.tree(platform, "core")["components/core.json"])
    about = {
        "python": python,
        "platform": platform,
        "system": {"macos": "darwin", "windows": "win32"}.get(core["os"], core["os"]),
        "arguments": [f"--platform={platform}", *(f"--variant={e.variant}" for e in entries)],
    }
    files = _from_release(release, entries, with_model=with_model)
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as name:
        scratch = Path(name)
        with cache.progress.task(f"pack the gate for Python {python}"):
            files["python.tar.xz"] = _packages(scratch, python, core, cache.log("kit"))
        files["__main__.py"] = Path(__file__).with_name("start.py")
        # All but the model is compressed already.
        with zipfile.ZipFile(scratch / "kit", "w", strict_timestamps=False) as kit:
            kit.writestr("about.json", json.dumps(about))
            for member, path in files.items():
                kit.write(path, member)
        (scratch / "kit").replace(file)


def choose_entries(release: ReleaseDir, platform: str | None, names: Sequence[str]) -> list[Entry]:
    """By default, the first platform's GPU variants or, if it has none, all."""
    variants = release.manifest.variants
    platform = platform or variants[0].platform
    own = {entry.variant: entry for entry in variants if entry.platform == platform}
    if not own:
        held = ", ".join(dict.fromkeys(entry.platform for entry in variants))
        raise InputError(f"{release.folder} has no platform {platform[:100]}; it has {held}")
    if unknown := [name for name in names if name not in own]:
        raise InputError(f"{platform} has no variant {unknown[0][:100]}; it has {', '.join(own)}")
    gpus = [entry for entry in own.values() if entry.backend != "cpu"]
    return [own[name] for name in dict.fromkeys(names)] or gpus or list(own.values())


def _from_release(
    release: ReleaseDir, entries: Sequence[Entry], *, with_model: bool
) -> dict[str, Path]:
    platform = entries[0].platform
    own = (entry for entry in release.manifest.variants if entry.platform == platform)
    # The others are compared with it, and a GPU needs it beside it.
    plainest = next(entry for entry in own if entry.backend == "cpu")
    parts = "core", plainest.part, *(entry.part for entry in entries)
    names = [release.archive(platform, part) for part in parts]
    names += [bundle.RULES, bundle.POOLS, bundle.ARCHITECTURES]
    optional = [bundle.ANSWERS, bundle.operation_tests_file(platform)]
    if plainest in entries:
        optional.append(bundle.TOKENISERS)
    names += [name for name in optional if bundle.bundled_file(release, name)]
    if with_model:
        names.append(bundle.MODEL)
    files = {f"dist/{name}": release.verified(name) for name in names}
    return files | {f"dist/{MANIFEST}": release.folder / MANIFEST}


def _packages(scratch: Path, python: str, core: Mapping[str, Any], log: Path) -> Path:
    installed = scratch / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--no-input", "--no-compile"]
    pip += ["--only-binary=:all:", f"--python-version={python}", f"--target={installed}"]
    pip += [f"--platform={tag}" for tag in _wheel_tags(core)]
    wanted = [f"{name}=={metadata.version(name)}" for name in _LIBRARIES]
    run_logged(f"Downloading the gate's libraries for Python {python}", [*pip, *wanted], log)
    shutil.copytree(Path(__file__).parents[1], installed / "llamaship")
    for pattern in _UNUSED:
        for path in sorted(installed.rglob(pattern), reverse=True):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    with tarfile.open(scratch / "python.tar.xz", "w:xz") as archive:
        archive.add(installed, ".")
    return scratch / "python.tar.xz"


def _wheel_tags(core: Mapping[str, Any]) -> list[str]:
    """NumPy's wheels ask for more than our oldest systems have."""
    machine = ARCHITECTURES[core["arch"]].machines[core["os"]].lower()
    if core["os"] == "windows":
        return [f"win_{machine}"]
    if core["os"] == "macos":
        return [f"macosx_14_0_{machine}"]
    if core["libc"].startswith("musl"):
        return [f"musllinux_1_{minor}_{machine}" for minor in (2, 1)]
    return [f"manylinux_2_{minor}_{machine}" for minor in range(28, 4, -1)]
