"""Real pip and real uv, in an empty environment, with none of this machine's settings."""

import os
import subprocess
import sys
from pathlib import Path


class Installer:
    def __init__(self, name, folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.python = folder / "bin" / "python"
        self._command = {
            "pip": [
                sys.executable,
                "-m",
                "pip",
                "--python",
                self.python,
                "install",
                "--no-compile",
            ],
            "uv": [Path(sys.executable).with_name("uv"), "pip", "install", "-p", self.python],
        }[name]
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith(("PIP", "UV"))}
        self._environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}
        self._environment |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        self._environment |= {"UV_NO_CONFIG": "1", "UV_NO_CACHE": "1"}

    def install(self, index, *arguments, fails=False):
        """There is always an index, so that the public one is never asked. Returns the output."""
        done = subprocess.run(
            [*self._command, "--index-url", index, *arguments],
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    @property
    def versions(self):
        found = self.python.parents[1].glob("lib/*/site-packages/*.dist-info")
        return dict(path.stem.split("-") for path in found)


def runtime(version):
    """What `llama-runtime[cpu]` comes to."""
    return dict.fromkeys(["llama_runtime", "llama_runtime_core", "llama_runtime_cpu"], version)
