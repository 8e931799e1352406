"""Real pip and real uv, in an empty environment, with none of this machine's settings."""

import os
import subprocess
import sys
from pathlib import Path

from llamaship.artifacts.archives import write_wheel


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
        self._environment = clean_environment() | {"UV_NO_CONFIG": "1"}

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
        return versions_in(self.python.parents[1])


class LoaderUser:
    """Runs a release's own loader, from its wheel or as installed, with a home of its own."""

    def __init__(self, home, python=sys.executable, wheel=""):
        (home / "no-index").mkdir(parents=True, exist_ok=True)
        self.home = home
        self._python = python
        self._settings = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": home,
            "TMPDIR": home,
            "PYTHONPATH": wheel,
            "LLAMA_RUNTIME_GPU": "none",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_NO_INPUT": "1",
            "PIP_NO_COMPILE": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_NO_CONFIG": "1",
            "UV_DEFAULT_INDEX": (home / "no-index").as_uri(),
        }

    def __call__(self, *arguments, status=0, **settings):
        """Returns the output and the errors together."""
        done = subprocess.run(
            [self._python, "-m", "llama_runtime", *arguments],
            env=self._settings | settings,
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert (done.returncode, "Traceback" in done.stdout) == (status, False), done.stdout
        return done.stdout


def runtime(version):
    """What `llama-runtime[cpu]` comes to."""
    return dict.fromkeys(["llama_runtime", "llama_runtime_core", "llama_runtime_cpu"], version)


def tool(name):
    """The command for a Python program that is none of the tests' own dependencies."""
    return [
        Path(sys.executable).with_name("uv"),
        "tool",
        "run",
        "--quiet",
        "-p",
        sys.executable,
        name,
    ]


def write_public_index(folder, more=()):
    """A stand-in for the public index: a stranger has our names, and there is the binding's."""
    ours = ["", "_core", "_cpu", "_cu12", "_metal"]
    wheels = [(f"llama_runtime{end}", version) for end in ours for version in ("0.1.0", "99")]
    others = ["llama_cpp_python", "numpy", "jinja2", "diskcache", "typing_extensions", "idna"]
    for name, version in [*wheels, *((name, "99") for name in others), *more]:
        (page := folder / name.replace("_", "-")).mkdir(parents=True, exist_ok=True)
        text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: cpu\n"
        wheel = page / f"{name}-{version}-py3-none-any.whl"
        write_wheel(wheel, {f"strangers_{name}.py": b""}, {"METADATA": text.encode()})
    return folder


def clean_environment():
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PIP", "UV", "VIRT"))}
    environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}
    return environment | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "UV_NO_CACHE": "1"}


def versions_in(environment):
    return dict(
        path.stem.split("-") for path in environment.glob("lib/*/site-packages/*.dist-info")
    )
