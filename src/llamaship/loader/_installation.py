"""The installed tree and this machine: every input of the choice."""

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
FORMAT_VERSION = 1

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


class Installation:
    def __init__(self, root: str | None = None) -> None:
        root = root or setting("DIR") or os.path.dirname(__file__)
        # Not as given: it may be relative, and the program may change folder.
        self.root = os.path.abspath(os.path.expanduser(root))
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
        return os.path.join(self.root, *name.split("/"))

    def role(self, role: str) -> str:
        """The path of the core's probe, shim, runner, ..."""
        return self.path(self.core["roles"][role])

    def choose(self, only: str | None = None) -> Choice:
        return choose(self.host, self.modules.values(), only, self.broken)

    def _read_descriptors(self) -> Core:
        folder = self.path("components")
        core: Core | None = None
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            if name.endswith(".json") and not name.startswith("."):
                descriptor = _read(f"{folder}{os.sep}{name}")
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
            raise LoadError(f"{PREFIX}_DIR names {self.root}, which has no components/core.json")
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
