"""`run`: starts one of upstream's tools with the modules that the loader chooses."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from .._errors import LoadError
from .._gpu.loading import selection, workarounds
from .._installation import Installation
from .._installing import offer
from .._runtime import load

TOOLS = ("server", "cli", "bench", "quantize")
_LIBRARY_PATHS = {"win32": "PATH", "darwin": "DYLD_LIBRARY_PATH"}


def run_tool(tool: str, arguments: Sequence[str]) -> int:
    installation = Installation()
    tools = installation.tools
    if tools is None:
        raise LoadError(f"the tools are not installed. Install {offer('tools')}.")
    if tools["core"] != installation.core["core"]:
        raise LoadError("the tools were tested with another build of the core; reinstall both")
    # With its self-tests, its fallbacks and its warnings.
    runtime = load()
    cpu = installation.path(installation.modules[runtime.cpu]["module"])
    command = [installation.path(tools["module"]), "--cpu", cpu]
    environment = dict(os.environ)
    if os.path.dirname(command[0]) != runtime.lib_dir:
        # Each wheel has a folder of its own.
        name = _LIBRARY_PATHS.get(sys.platform, "LD_LIBRARY_PATH")
        environment[name] = os.pathsep.join(filter(None, (runtime.lib_dir, environment.get(name))))
    if runtime.gpu and (gpus := runtime._gpus):
        module = gpus.modules[runtime.gpu]
        cards = gpus.cards(gpus.choose())
        devices, variables = selection(module, cards)
        environment |= variables | workarounds(cards)
        command += [word for path in gpus.libraries(module) for word in ("--library", path)]
        command += [word for device in devices for word in ("--device", str(device))]
        command += ["--gpu", installation.path(module["module"])]
    command += [tool, *arguments]
    if sys.platform == "win32":
        # Ctrl-C reaches the tool too, and what it means is the tool's to say.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.run(command, env=environment, check=False).returncode
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    return os.execve(command[0], command, environment)
