"""The rival ik_llama.cpp, as its pinned wheel holds it."""

import sys
import tempfile
import zipfile
from pathlib import Path

from llamaship.bench.contestant import Contestant
from llamaship.cache import Cache
from llamaship.config.document import Document
from llamaship.config.fields import Dotted, Pep440, Section, Sha256, Word
from llamaship.errors import ShipError
from llamaship.evaluator.records import Host
from llamaship.process import run_logged

IK = "ik"
PIN = Path(__file__).with_name("ik.yaml")
# The one that its Python opens.
_LLAMA = "ik_llama_cpp/lib/libllama.so"


class WheelPin(Section):
    name: Word
    version: Pep440
    python: Dotted
    platform: Word
    sha256: Sha256


def ik_wheel(host: Host, cache: Cache) -> Contestant:
    if sys.platform != "linux" or "avx2" not in host["cpu_flags"]:
        raise ShipError("its wheel is for Linux on a CPU with AVX2")
    pin = Document(PIN).validate(WheelPin)

    def make(entry: Path) -> None:
        with cache.progress.task(f"download {pin.name}"), tempfile.TemporaryDirectory() as scratch:
            file = _download(pin, Path(scratch), cache.log("bench-ik"))
            with zipfile.ZipFile(file) as wheel:
                wheel.extractall(
                    entry, (n for n in wheel.namelist() if n == _LLAMA or ".libs/" in n)
                )

    folder = cache.entry("bench", f"ik-{pin.sha256[:16]}", make)
    about = f"a fork, built for AVX2: the wheel {pin.name} {pin.version}"
    # It brings its own libggml, which holds the kernels.
    return Contestant(IK, about, llama=folder / _LLAMA, ggml=folder / _LLAMA, modules=())


def _download(pin: WheelPin, scratch: Path, log: Path) -> Path:
    wanted = scratch / "wanted.txt"
    wanted.write_text(f"{pin.name}=={pin.version} --hash=sha256:{pin.sha256}\n")
    command = [sys.executable, "-m", "pip", "download", "--no-input", "--no-deps"]
    command += ["--only-binary=:all:", f"--python-version={pin.python}"]
    command += [f"--platform={pin.platform}", f"--dest={scratch}", f"--requirement={wanted}"]
    run_logged(f"Downloading {pin.name} {pin.version}", command, log)
    (wheel,) = scratch.glob("*.whl")
    return wheel
