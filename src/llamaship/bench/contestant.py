"""One build of llama.cpp, and how to have it do a job."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llamaship.process import run_logged

_WORKER = Path(__file__).with_name("worker.py")


@dataclass(frozen=True)
class Contestant:
    name: str
    about: str
    llama: Path
    ggml: Path
    # None for a build that finds its own.
    modules: Sequence[Path] | None = None

    def do(self, job: str, log: Path, **arguments: object) -> Any:
        library = {"llama": self.llama, "ggml": self.ggml, "modules": self.modules}
        return work(f"Running {self.name}", log, do=job, library=library, **arguments)


def work(what: str, log: Path, **job: object) -> Any:
    """In a process of its own, as two builds of llama.cpp would bind to each other."""
    # These would make one build use another's libraries, or other threads or kernels.
    foreign = ("LD_LIBRARY_PATH", "DYLD_", "GGML_", "LLAMA_", "OMP_", "GOMP_", "KMP_", "MKL_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    command = [sys.executable, "-I", "-S", str(_WORKER), json.dumps(job, default=str)]
    log.write_bytes(b"")
    output = run_logged(what, command, log, env=env)
    return json.loads(output.rpartition("\nresult ")[2].partition("\n")[0])
