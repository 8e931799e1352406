"""The installed runtime and this machine: every input of the choice."""

from __future__ import annotations

import os
import sys

from ._choice import Choice, choose, platform_mismatch, say
from ._descriptors import SHAPES, read_descriptor
from ._errors import LoadError
from ._host import describe_cpu, describe_system
from ._release import NAME, VERSION
from ._stored import receipt, tunings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._types import Core, GpuModule, Module, Tools

PREFIX = NAME.upper().replace("-", "_")
PACKAGE = NAME.replace("-", "_")
CORE = "components/core.json"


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


class Components:
    """The descriptors, and where their files are. Nothing is loaded."""

    def __init__(self, root: str | None = None) -> None:
        named = root or setting("DIR")
        # Not as given: it may be relative, and the program may change folder.
        self.root = os.path.abspath(os.path.expanduser(named or os.path.dirname(__file__)))
        self.flat = is_flat(self.root)
        self.modules: dict[str, Module] = {}
        self.gpu_modules: dict[str, GpuModule] = {}
        self.tools: Tools | None = None
        # By the descriptor's name.
        self.described: dict[str, Any] = {}
        # The files that are not below `root`.
        self._elsewhere: dict[str, str] = {}
        self._read_descriptors(self.root)
        if not named and not (CORE in self.described and self.modules):
            self._gather_wheels()
        if CORE not in self.described:
            raise LoadError(self._why_no_core())
        self.core: Core = self.described[CORE]
        self.gpu_offers = self.core.get("gpu_offers", [])

    def path(self, name: str) -> str:
        return place(self._elsewhere.get(name, self.root), name, flat=self.flat)

    def role(self, role: str) -> str:
        """The path of the core's probe, shim, runner, ..."""
        return self.path(self.core["roles"][role])

    def _read_descriptors(self, root: str) -> None:
        for name in descriptors(root, flat=self.flat):
            if name in self.described:
                continue
            descriptor = read_descriptor(place(root, name, flat=self.flat))
            kind = descriptor["kind"]
            if root != self.root and descriptor.get("version") != VERSION:
                continue
            if kind not in SHAPES:
                continue
            if (kind == "core") != (name == CORE):
                raise LoadError(f"{self.path(name)} is damaged (its kind). Reinstall the runtime.")
            self.described[name] = descriptor
            if root != self.root:
                names = [*descriptor["files"], *(["lib"] if kind == "core" else [])]
                self._elsewhere |= dict.fromkeys(names, root)
            if kind == "cpu":
                self.modules[descriptor["name"]] = descriptor
            elif kind == "gpu":
                self.gpu_modules[descriptor["name"]] = descriptor
            elif kind == "tools":
                self.tools = descriptor

    def _gather_wheels(self) -> None:
        """pex, Bazel and Nix give each wheel a folder of its own."""
        for folder in sys.path:
            # A relative entry leads into the current directory.
            if isinstance(folder, str) and os.path.isabs(folder):
                self._read_descriptors(os.path.join(folder, PACKAGE))

    def _why_no_core(self) -> str:
        if setting("DIR"):
            return f"{PREFIX}_DIR names {self.root}, which has no {CORE} and no {flat_name(CORE)}"
        from ._installing import offer

        return f"no runtime is installed. Install {offer('cpu')}."


class Installation(Components):
    def __init__(self, root: str | None = None) -> None:
        super().__init__(root)
        self.broken: dict[str, str] = {}
        self.host = describe_system()
        if mismatch := platform_mismatch(self.host, self.core):
            raise LoadError(f"the runtime in {self.root} {mismatch}")
        self.host.update(describe_cpu(self.role("probe")))
        self.tuned: dict[str, Any] = tunings(self.core["core"]).get(self.host["cpu_model"], {})
        for name, module in self.modules.items():
            if module["core"] != self.core["core"]:
                self.broken[name] = say("other_core")

    def choose(self, only: str | None = None) -> Choice:
        return choose(self.host, self.modules.values(), only, self.broken, self.tuned.get("cpu"))

    def tested_files(self, *modules: str) -> list[str]:
        """What a self-test of those modules runs or reads, by the tree's names."""
        libraries = [name for name in self.core["files"] if name.startswith("lib/")]
        return sorted([*libraries, self.core["roles"]["selftest"], *modules])

    def receipt(self, module: Module) -> str:
        paths = map(self.path, self.tested_files(module["module"]))
        return receipt(paths, [module["files"], self.core["core"], self.host])
