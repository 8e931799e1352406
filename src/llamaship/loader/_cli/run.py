"""`run`: starts one of upstream's tools, which has libggml choose its modules."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from .._errors import LoadError
from .._find.components import find_components
from .._find.installing import offer
from .._load.asking import encode_options
from .._load.libraries import require_fitting
from .._model.files import HUB, model_file

TOOLS = ("server", "cli", "bench", "quantize")
_MODEL_OPTIONS = ("-m", "--model", "-md", "--model-draft", "-mm", "--mmproj")
_LIBRARY_PATHS = {"win32": "PATH", "darwin": "DYLD_LIBRARY_PATH"}


def run_tool(tool: str, arguments: Sequence[str]) -> int:
    components = find_components()
    core = components["core"]
    require_fitting(core)
    if not (tools := components.get("tools")):
        raise LoadError(f"the tools are not installed. Install {offer('tools')}.")
    if tools.descriptor.get("core") != core.descriptor.get("core"):
        raise LoadError("the tools were tested with another build of the core; reinstall both")
    program = tools.path(str(tools.descriptor.get("module")))
    # A zip file does not keep it.
    if not os.access(program, os.X_OK):
        os.chmod(program, 0o755)
    command = [program, "--options", os.fsdecode(encode_options()), tool, *_with_files(arguments)]
    environment = dict(os.environ)
    if tools.root != core.root:
        # Each wheel has a folder of its own.
        name = _LIBRARY_PATHS.get(sys.platform, "LD_LIBRARY_PATH")
        folders = core.path("lib"), environment.get(name)
        environment[name] = os.pathsep.join(filter(None, folders))
    if sys.platform == "win32":
        # Ctrl-C reaches the tool too, and what it means is the tool's to say.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.run(command, env=environment, check=False).returncode
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    return os.execve(command[0], command, environment)


def _with_files(arguments: Sequence[str]) -> list[str]:
    """The tools are built without the means to download."""
    return [
        model_file(word) if option in _MODEL_OPTIONS and word.startswith(HUB) else word
        for option, word in zip(["", *arguments], arguments, strict=False)
    ]
