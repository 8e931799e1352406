"""The installed runtime and this machine: every input of the choice."""

from __future__ import annotations

import json
import os
import sys

from ._choice import Choice, choose, platform_mismatch, say
from ._errors import LoadError
from ._host import describe_cpu, describe_system
from ._release import NAME, VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._types import Core, GpuModule, Module, Tools

PREFIX = NAME.upper().replace("-", "_")
PACKAGE = NAME.replace("-", "_")
FORMAT_VERSION = 1
CORE = "components/core.json"

_SHARED_KEYS = {"version": str, "commit": str, "core": str, "os": str, "arch": str, "files": dict}
DESCRIPTOR_KEYS: dict[object, dict[str, type]] = {
    "core": {**_SHARED_KEYS, "roles": dict},
    "tools": {**_SHARED_KEYS, "module": str},
    "cpu": {
        **_SHARED_KEYS,
        "name": str,
        "module": str,
        "status": str,
        "rank": int,
        "needs": list,
        "known_faults": list,
    },
    "gpu": {
        **_SHARED_KEYS,
        **dict.fromkeys(("name", "module", "status", "backend", "extra"), str),
        "rank": int,
        "libraries": list,
    },
}


def setting(name: str) -> str | None:
    return os.environ.get(f"{PREFIX}_{name}", "").strip() or None


def forced(name: str) -> str | None:
    return (setting(name) or "").lower() or None


def seconds_in(name: str, complaint: str) -> float | None:
    """A setting that is a time limit. `complaint` names the words for a wrong one."""
    if (text := setting(name)) is None:
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 3600:
        raise LoadError(say(complaint, value=repr(text)))
    return seconds


def cache_folder(purpose: str) -> str | None:
    """None when there is no home: a relative path would lead into the current directory."""
    usual = {"darwin": "~/Library/Caches", "win32": os.environ.get("LOCALAPPDATA", "")}
    home = os.path.expanduser(usual.get(sys.platform, "~/.cache"))
    for base in (os.environ.get("XDG_CACHE_HOME", ""), home):
        if os.path.isabs(base):
            return os.path.join(base, NAME, purpose)
    return None


def verdict_folder() -> str | None:
    return cache_folder("selftest")


def suspicion_file(variant: str) -> str:
    """Exists once a module of that name has failed here. Looking costs less than hashing it."""
    folder = verdict_folder()
    return os.path.join(folder, f"{variant}.failed") if folder else ""


def flat_name(name: str, package: str = PACKAGE) -> str:
    """Where the flat layout has a file of the tree. The libraries follow the same rule."""
    folder, _, rest = name.partition("/")
    if folder == "lib":
        return rest
    if folder in ("components", "share") and rest and "/" not in rest:
        return f"{package}.{rest}"
    return name


def is_flat(root: str) -> bool:
    return os.path.isfile(os.path.join(root, flat_name(CORE)))


def place(root: str, name: str, *, flat: bool) -> str:
    """The path of a file, or of lib, given by its name in the tree."""
    name = flat_name(name) if flat else name
    return os.path.join(root, *name.split("/")) if name else root


def locate(root: str, name: str) -> str:
    """The same, in the layout that the folder has."""
    return place(root, name, flat=is_flat(root))


def descriptors(root: str, *, flat: bool) -> list[str]:
    """The tree's names of the descriptors that are there."""
    folder = root if flat else os.path.join(root, "components")
    files = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    files = [file for file in files if file.endswith(".json") and not file.startswith(".")]
    if not flat:
        return [f"components/{file}" for file in files]
    # Here they lie among the runtime's other data, and the user's.
    names = {file: f"components/{file.partition('.')[2]}" for file in files}
    return [name for file, name in names.items() if flat_name(name) == file and is_descriptor(name)]


def is_descriptor(name: str) -> bool:
    """Whether a file in components/ is named as a known kind of component."""
    part = name.removeprefix("components/").removesuffix(".json")
    return part in ("core", "tools") or part.startswith(("cpu-", "gpu-"))


class Installation:
    def __init__(self, root: str | None = None) -> None:
        root = root or setting("DIR") or os.path.dirname(__file__)
        # Not as given: it may be relative, and the program may change folder.
        self.root = os.path.abspath(os.path.expanduser(root))
        self.flat = is_flat(self.root)
        self.modules: dict[str, Module] = {}
        self.gpu_modules: dict[str, GpuModule] = {}
        self.tools: Tools | None = None
        self.broken: dict[str, str] = {}
        self.core = self._read_descriptors()
        self.gpu_offers = self.core.get("gpu_offers", [])
        self.host = describe_system()
        if mismatch := platform_mismatch(self.host, self.core):
            raise LoadError(f"the runtime in {self.root} {mismatch}")
        self.host.update(describe_cpu(self.role("probe")))
        for name, module in self.modules.items():
            if module["core"] != self.core["core"]:
                self.broken[name] = say("other_core")

    def path(self, name: str) -> str:
        return place(self.root, name, flat=self.flat)

    def role(self, role: str) -> str:
        """The path of the core's probe, shim, runner, ..."""
        return self.path(self.core["roles"][role])

    def choose(self, only: str | None = None) -> Choice:
        return choose(self.host, self.modules.values(), only, self.broken)

    def _read_descriptors(self) -> Core:
        core: Core | None = None
        for name in descriptors(self.root, flat=self.flat):
            descriptor = _read(self.path(name))
            if descriptor["kind"] == "core":
                core = descriptor
            elif descriptor["kind"] == "cpu":
                self.modules[descriptor["name"]] = descriptor
            elif descriptor["kind"] == "gpu":
                self.gpu_modules[descriptor["name"]] = descriptor
            elif descriptor["kind"] == "tools":
                self.tools = descriptor
        if core:
            return core
        if setting("DIR"):
            lacks = f"no {CORE} and no {flat_name(CORE)}"
            raise LoadError(f"{PREFIX}_DIR names {self.root}, which has {lacks}")
        raise LoadError(f'no runtime is installed. Install "{NAME}[cpu]=={VERSION}" from its site.')


def _read(path: str) -> Any:
    try:
        with open(path, "rb", buffering=0) as file:
            descriptor = json.loads(file.readall())
        version = descriptor["format_version"]
        keys = DESCRIPTOR_KEYS.get(descriptor["kind"], {})
        if version != FORMAT_VERSION:
            raise LoadError(f"{path} has format {version}; upgrade {NAME} to read it")
        for key, kind in keys.items():
            if not isinstance(descriptor.get(key), kind):
                raise ValueError(f"no valid {key}")
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise LoadError(f"{path} is damaged ({error}). Reinstall the runtime.") from None
    return descriptor
