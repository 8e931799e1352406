"""One build of llama.cpp, and how to have it do a job."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from llamaship.errors import ShipError
from llamaship.process import failure, started
from llamaship.smoke.runner import describe_exit

_WORKER = Path(__file__).with_name("worker.py")
# Takes the name of one of the worker's jobs and its arguments, and waits for the result.
Ask = Callable[..., Any]


class Crash(ShipError):
    """A signal ended the build's process. Its log says nothing of the cause."""


@dataclass(frozen=True)
class Contestant:
    name: str
    about: str
    llama: Path
    ggml: Path
    # None for a build that finds its own.
    modules: Sequence[Path] | None = None

    def started(self, log: Path, limits: object = None) -> contextlib.AbstractContextManager[Ask]:
        """`limits` are the arguments of the worker's `confine`."""
        library = {"llama": self.llama, "ggml": self.ggml, "modules": self.modules}
        return worker(f"Running {self.name}", log, {**library, "limits": limits})

    def do(self, job: str, log: Path, **arguments: object) -> Any:
        with self.started(log) as ask:
            return ask(job, **arguments)


@contextlib.contextmanager
def worker(what: str, log: Path, library: object = None) -> Iterator[Ask]:
    """A process of its own, as two builds of llama.cpp would bind to each other."""
    # These would make one build use another's libraries, or other threads or kernels.
    foreign = ("LD_LIBRARY_PATH", "DYLD_", "GGML_", "LLAMA_", "OMP_", "GOMP_", "KMP_", "MKL_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    command = [sys.executable, "-I", "-S", str(_WORKER), json.dumps(library, default=str)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with log.open("wb") as file, started(command, env=env, stderr=file, **pipes) as child:

        def ask(job: str, **arguments: object) -> Any:
            assert child.stdin is not None and child.stdout is not None
            with contextlib.suppress(BrokenPipeError):
                child.stdin.write(f"{json.dumps([job, arguments], default=str)}\n".encode())
            for line in child.stdout:
                if line.startswith(b"result "):
                    return json.loads(line.removeprefix(b"result "))
            if (status := child.wait()) < 0:
                raise Crash(f"{what} crashed: {describe_exit(status)}")
            raise failure(what, log.read_text("utf-8", "replace").splitlines(), log)

        yield ask
